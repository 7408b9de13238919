"""Packing the handler as a TorchServe model archive."""

import json
import sys
import tempfile
import time
import zipfile
from importlib import import_module, metadata
from pathlib import Path

from packaging.requirements import Requirement

from newkind.model.bundle import Bundle
from newkind.model.extractor.bundle_store import BundleStore

MODEL_NAME = "newkind"
PACKED_BUNDLES = "bundles"
_LEFT_OUT = ("newkind.cli", "newkind.server", "newkind.training")
# TorchServe looks for the one class that the entry file itself defines.
_ENTRY = "from newkind.handlers import torchserve\n\n\nclass Handler(torchserve.Handler):\n    pass\n"


def write_mar(path: Path, bundle: Bundle | None, *, workers: int, batch_size: int) -> None:
    """With a bundle the archive stands alone: it then also holds newkind's code and lists what that needs."""
    model = {"modelName": MODEL_NAME, "modelVersion": metadata.version("newkind"), "handler": "newkind_handler.py"}
    model["configFile"] = "model-config.yaml"
    config = {"minWorkers": workers, "maxWorkers": workers, "batchSize": batch_size, "responseTimeout": 600}
    config |= {"maxBatchDelay": 2, "startupTimeout": 600, "maxRetryTimeoutInSec": 10**6}
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.writestr(model["handler"], _ENTRY)
        archive.writestr(model["configFile"], "".join(f"{name}: {value}\n" for name, value in config.items()))
        if bundle:
            model["requirementsFile"] = "requirements.txt"
            archive.writestr("requirements.txt", "\n".join(sorted(_requirements("local") | _requirements("worker"))))
            _pack(archive, bundle)
        manifest = {
            "runtime": "python",
            "archiverVersion": "0.12.0",
            "createdOn": time.strftime("%d/%m/%Y %H:%M:%S"),
            "model": model,
        }
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest, indent=2))


def _pack(archive: zipfile.ZipFile, bundle: Bundle) -> None:
    for name in _packages():
        folder = Path(import_module(name).__path__[0])
        for file in sorted(folder.rglob("*")):
            inside = Path(*name.split("."), file.relative_to(folder))
            if file.is_file() and "__pycache__" not in inside.parts and ".".join(inside.parts[:2]) not in _LEFT_OUT:
                archive.write(file, inside)
    with tempfile.TemporaryDirectory() as scratch:
        bundles = BundleStore([Path(scratch)])
        bundles.make_default((held := bundles.add(bundle)).identity)
        held.photos.unlink(missing_ok=True)  # An archive is handed on, as a bundle is.
        for file in sorted(Path(scratch).rglob("[!.]*")):
            archive.write(file, Path(PACKED_BUNDLES, file.relative_to(scratch)))


def _packages() -> list[str]:
    """The installed package, and those of its parts that an editable install keeps in other folders."""
    top = Path(import_module("newkind").__path__[0])
    import_module("newkind.handlers.torchserve")  # It imports every part that it needs.
    parts = {".".join(name.split(".")[:2]) for name in sys.modules if name.startswith("newkind.")}
    elsewhere = [name for name in sorted(parts) if not Path(import_module(name).__file__ or "").is_relative_to(top)]
    return ["newkind", *elsewhere]


def _requirements(extra: str) -> set[str]:
    """What installing newkind with that extra would install."""
    found: set[str] = set()
    for requirement in map(Requirement, metadata.requires("newkind") or []):
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            requirement.marker = None
            own = requirement.name == "newkind"
            found |= set().union(*map(_requirements, requirement.extras)) if own else {str(requirement)}
    return found
