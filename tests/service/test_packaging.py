"""A wheel, built from the source distribution and installed away from the checkout."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.datasets.sets import BOXES, voc, write, yolo
from tests.servers import Server
from tests.tiny import photo, photos

ROOT = Path(__file__).parents[2]
PACKAGES = [path.parent.name for path in ROOT.glob("*/__init__.py") if path.parent.name not in ("benchmarks", "tests")]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = shutil.copytree(
        ROOT,
        tmp_path_factory.mktemp("build") / "source",
        ignore=shutil.ignore_patterns(".*", "*.egg-info", "__pycache__"),
    )
    run(sys.executable, "-m", "build", "--no-isolation", cwd=copy, check=True)
    return next(copy.glob("dist/*.whl"))


def test_the_wheel_holds_every_file_of_every_package(wheel):
    sources = [(ROOT / "src", ROOT / "src" / "newkind", "")] + [(ROOT, ROOT / name, "newkind/") for name in PACKAGES]
    expected = {
        f"{prefix}{file.relative_to(base)}"
        for base, folder, prefix in sources
        for file in folder.rglob("[!.]*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name} == expected


def test_the_bare_install_is_a_light_client_that_names_the_extra_for_more(wheel, tmp_path, server):
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/newkind"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv", check=True)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", wheel, check=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    assert not {"numpy", "PIL", "redis", "torch"} & {path.name for path in site.iterdir()}
    (tmp_path / "a.png").write_bytes(photo(1))
    target = ("--url", server.url, "--collection", "wheel")
    run(command, "teach", "leek", "a.png", *target, cwd=tmp_path, check=True)
    assert "leek" in run(command, "classify", "a.png", *target, cwd=tmp_path, check=True).stdout
    assert "[server]" in run(command, "serve", cwd=tmp_path).stderr
    assert "[local]" in run(python, "-c", "from newkind import Classifier", cwd=tmp_path).stderr


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="The lowest versions have wheels only for the lowest Python.")
def test_the_lowest_versions_that_are_allowed_work_and_a_server_needs_no_torch(wheel, tmp_path, server, tiny):
    python, command = tmp_path / "venv/bin/python", tmp_path / "venv/bin/newkind"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = project["dependencies"]
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv", check=True)
    lowest = [need.replace(">=", "==") for need in needs]
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", wheel, *lowest, check=True)
    write(tmp_path / "yolo", "b.jpg", **{"b.txt": yolo("b.jpg"), "data.yaml": "names: [leek]"})
    write(tmp_path / "voc", "a.jpg", **{"a.xml": voc(BOXES["a.jpg"], size=(0, 0))})
    target = ("--url", server.url, "--collection", "lowest")
    run(command, "teach", "yolo", *target, cwd=tmp_path, check=True)
    scored = run(command, "eval", "voc", "--out", "report.html", *target, cwd=tmp_path, check=True)
    assert "1 right" in scored.stdout
    assert "data:image/jpeg;base64," in (tmp_path / "report.html").read_text()
    assert "  [env var" in run(command, "train", "--help", check=True).stdout

    extras = [
        need for extra in ("model", "worker", "engine", "server") for need in project["optional-dependencies"][extra]
    ]
    lowest += [need.replace(">=", "==") for need in extras if not need.startswith("newkind")]
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-compile",
        f"{wheel}[server]",
        *lowest,
        check=True,
    )
    options = "--model", tiny.folder, "--workers", 1, "--engine", "torchserve"
    with Server(tmp_path, *options, command=[command]) as installed:
        client = installed.client()
        client.teach("leek", photos(1))
        assert client.classify(photo(1, 9), explain=True).label == "leek"
        client.export(tmp_path / "export.zip")
        assert client.import_(tmp_path / "export.zip", replace=True).examples == 5
    # Only the private workers get the stand-in, so a TorchServe of one's own needs the real torch.
    assert "No module named 'torch'" in run(python, "-c", "import ts.model_service_worker").stderr
