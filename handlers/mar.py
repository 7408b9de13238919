"""Packing the handler as a TorchServe model archive."""

import json
import tempfile
import time
import zipfile
from importlib import import_module, metadata
from pathlib import Path

from newkind.model.bundle import Bundle
from newkind.model.extractor.bundle_store import BundleStore

MODEL_NAME = "newkind"
PACKED_BUNDLES = "bundles"
_PACKAGES = ("newkind", "newkind.client", "newkind.handlers", "newkind.model", "newkind.store")
_REQUIREMENTS = (
    "filelock msgpack numpy onnx onnxruntime httpx pillow pillow-heif platformdirs pydantic redis threadpoolctl"
)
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
            archive.writestr("requirements.txt", _REQUIREMENTS.replace(" ", "\n"))
            _pack(archive, bundle)
        manifest = {
            "runtime": "python",
            "archiverVersion": "0.12.0",
            "createdOn": time.strftime("%d/%m/%Y %H:%M:%S"),
            "model": model,
        }
        archive.writestr("MAR-INF/MANIFEST.json", json.dumps(manifest, indent=2))


def _pack(archive: zipfile.ZipFile, bundle: Bundle) -> None:
    for package in _PACKAGES:
        folder = Path(import_module(package).__path__[0])
        for file in sorted(folder.rglob("*")):
            if file.suffix in (".py", ".lua"):
                archive.write(file, Path(*package.split("."), file.relative_to(folder)))
    with tempfile.TemporaryDirectory() as scratch:
        BundleStore([Path(scratch)]).add(bundle, default=True)
        for file in sorted(Path(scratch).rglob("[!.]*")):
            archive.write(file, Path(PACKED_BUNDLES, file.relative_to(scratch)))
