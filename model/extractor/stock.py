"""The extractors on offer by name, exported on first use and kept in the cache."""

import shutil
import subprocess
import sys

from filelock import FileLock

from newkind.errors import BadBundle, CannotStart, InvalidInput, NewerFormat
from newkind.model.bundle import Bundle
from newkind.paths import cache_dir

STOCK = ("dinov2-small", "dinov2-small-182", "dinov2-base", "resnet18")
DEFAULT = "dinov2-small"


def cached(name: str = DEFAULT) -> Bundle | None:
    """The bundle, if `prepare` would return it at once."""
    if name not in STOCK:
        raise InvalidInput(f"There is no stock extractor called {name}. Choose one of {', '.join(STOCK)}.")
    try:
        return Bundle.open(cache_dir() / "extractors" / name).verify()
    except (BadBundle, NewerFormat):
        return None


def prepare(name: str = DEFAULT) -> Bundle:
    """Only the first call on a machine needs the network and torch."""
    if bundle := cached(name):
        return bundle
    folder = cache_dir() / "extractors" / name
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{name}.lock")):
            if bundle := cached(name):
                return bundle
            print(
                f"Fetching {name} and exporting it to ONNX. This happens once and takes about a minute.",
                file=sys.stderr,
            )
            shutil.rmtree(folder, ignore_errors=True)
            # -P keeps a folder such as ./onnx in the working directory from standing in for a package.
            command = [sys.executable, "-P", "-m", "newkind.training.stock", name, str(folder)]
            status = subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode
    except OSError as error:
        raise CannotStart(f"Cannot write to the cache ({error}). Set NEWKIND_CACHE_DIR to another folder.") from None
    if status:
        raise CannotStart(f"The extractor {name} could not be prepared (exit status {status}); the reason is above.")
    return Bundle.open(folder)
