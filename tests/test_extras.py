"""What each extra installs, going by pyproject.toml and the packages of this environment."""

import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def needs(name, extra):
    if name == "newkind":
        return map(Requirement, PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"])
    listed = [Requirement(line) for found in metadata.distributions(name=name) for line in found.requires or []]
    return [each for each in listed if not each.marker or each.marker.evaluate({"extra": extra})]


def packages(extra):
    seen, waiting = set(), {("newkind", ""), ("newkind", extra)}
    while waiting:
        seen |= waiting
        found = [each for entry in waiting for each in needs(*entry)]
        waiting = {(canonicalize_name(each.name), part) for each in found for part in ("", *each.extras)} - seen
    return {name for name, _ in seen}


@pytest.mark.parametrize(
    ("extra", "has", "lacks"),
    [
        ("local", {"onnxruntime", "pillow"}, {"torch", "redis", "fastapi", "torchserve"}),
        ("server", {"onnxruntime", "torchserve"}, {"torch"}),
        ("gpu", {"onnxruntime-gpu", "torchserve"}, {"torch", "onnxruntime"}),
        ("train", {"onnxruntime", "torch"}, {"onnxruntime-gpu"}),
        ("gpu-train", {"onnxruntime-gpu", "torch"}, {"onnxruntime"}),
    ],
)
def test_each_extra_brings_one_runtime_and_only_training_brings_torch(extra, has, lacks):
    assert packages(extra) & (has | lacks) == has


@pytest.mark.parametrize(("extra", "megabytes"), [("local", 350), ("server", 650)])
def test_classifying_and_serving_stay_small(extra, megabytes):
    installed = [found for name in packages(extra) for found in metadata.distributions(name=name)]
    assert 100e6 < sum(file.size or 0 for found in installed for file in found.files or []) < megabytes * 1e6
