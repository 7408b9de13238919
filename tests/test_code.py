"""Rules for the source that no linter knows."""

import ast
import inspect
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from newkind import Classifier, Client

ROOT = Path(__file__).parents[1]
_WATCHED = """
import json, logging, sys, warnings
import numpy, threadpoolctl
from PIL import Image, ImageFile

def state():
    Image.init()
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, sorted(Image.OPEN), sorted(Image.EXTENSION)
    blas = [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if "numpy" in pool["filepath"]]
    return [pillow, blas, logging.root.level, len(logging.root.handlers), sys.getswitchinterval()]

before = state()
from newkind import Classifier
classifier = Classifier(sys.argv[1])
classifier.teach("a", [numpy.full((40, 40, 3), 9 * n, "u1") for n in range(5)])
classifier.classify(numpy.zeros((40, 40, 3), "u1"))
classifier.report()
heavy = sorted({"aiohttp", "fastapi", "redis", "torch", "ts"} & sys.modules.keys())
print(json.dumps({"before": before, "after": state(), "heavy": heavy}))
"""


def test_no_class_name_is_used_twice():
    packages = [path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name not in ("benchmarks", "tests")]
    files = [file for package in [ROOT / "src", *packages] for file in package.rglob("*.py")]
    names = Counter(
        node.name for file in files for node in ast.parse(file.read_bytes()).body if isinstance(node, ast.ClassDef)
    )
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_a_classifier_changes_no_global_state_and_loads_nothing_of_a_servers(tiny):
    seen = json.loads(
        subprocess.run([sys.executable, "-c", _WATCHED, tiny.folder], capture_output=True, check=True).stdout
    )
    assert (seen["after"], seen["heavy"]) == (seen["before"], [])


def test_a_classifiers_methods_take_what_the_sdks_take():
    own = {name: method for name, method in inspect.getmembers(Classifier, inspect.isfunction) if name[0] != "_"}
    assert own.keys() - set(dir(Client)) == {"save"}
    for name in own.keys() - {"save"}:
        assert inspect.signature(own[name]) == inspect.signature(getattr(Client, name)), name
