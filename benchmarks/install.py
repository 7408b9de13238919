"""The size of each install, and the time from a fresh clone to a ready server, with every cache empty."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import save
from tests.servers import Server

_ROOT = Path(__file__).parents[1]
_EXTRACTOR = "dinov2-small"
"""Every release has it."""


def megabytes_installed(extra: str) -> float:
    """Of a new virtual environment, with pip and compiled modules."""
    with tempfile.TemporaryDirectory() as scratch:
        venv, source = Path(scratch, "venv"), _clone(_ROOT, Path(scratch))
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin" / "pip", "install", "--quiet", f"{source}[{extra}]"], check=True)
        return int(subprocess.check_output(["du", "-sk", venv]).split()[0]) * 1024 / 1e6


def seconds_to_ready(checkout: Path) -> float:
    """Of `./run serve` in a clone of that checkout's last commit."""
    with tempfile.TemporaryDirectory() as scratch:
        run = _clone(checkout, Path(scratch)) / "run"
        empty = {name: f"{scratch}/{name}" for name in ("NEWKIND_CACHE_DIR", "HF_HOME", "PIP_CACHE_DIR")}
        start = time.perf_counter()
        with Server(Path(scratch), "--model", _EXTRACTOR, command=[run], env=empty, patience=3600):
            return time.perf_counter() - start


def measure(earlier: Path | None) -> None:
    figures = {f"[{extra}], MB": megabytes_installed(extra) for extra in ("local", "server")}
    ours = figures[f"clone to ready with {_EXTRACTOR}, s"] = seconds_to_ready(_ROOT)
    if earlier:
        theirs = seconds_to_ready(earlier)
        figures |= {"the same for the earlier newkind, s": theirs, "share of its time": ours / theirs}
    save("install", figures)


def _clone(checkout: Path, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", checkout, folder / "newkind"], check=True)
    return folder / "newkind"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of an earlier newkind")
    measure(parser.parse_args().against)
