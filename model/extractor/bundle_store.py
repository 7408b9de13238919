"""The bundle folder, in which workers find extractors by identity."""

import filecmp
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock

from newkind import limits
from newkind.errors import BadBundle, ExtractorMissing, NewerFormat
from newkind.folders import PHOTOS_SUFFIX, photos_beside
from newkind.model.bundle import MANIFEST, Bundle

_DEFAULT = "default"


class BundleStore:
    """Looks in each of `folders`, and adds to the first."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders

    def get(self, identity: str) -> Bundle:
        for folder in self._folders:
            if (folder / identity).is_dir() and (bundle := Bundle.open(folder / identity)).identity == identity:
                return bundle
        raise ExtractorMissing(
            f"The extractor {identity} is not on this server. Add its bundle with `newkind extractors add BUNDLE`, "
            "or move the collection to another extractor with `newkind upgrade`."
        )

    def bundles(self) -> list[Bundle]:
        found = {}
        for path in (path for folder in self._folders for path in sorted(folder.glob(f"[!.]*/{MANIFEST}"))):
            with suppress(BadBundle, NewerFormat):
                found[path.parent.name] = Bundle.open(path.parent)
        return [bundle for name, bundle in found.items() if name == bundle.identity]

    def default(self) -> str | None:
        """The identity of the extractor that new collections get."""
        pointers = (folder / _DEFAULT for folder in self._folders)
        return next((path.read_text(encoding="utf-8").strip() for path in pointers if path.is_file()), None)

    def add(self, bundle: Bundle, *, trial: Callable[[Bundle], object] | None = None) -> Bundle:
        """Copies the bundle in, unless a sound one of its identity is there: collections may be using that.

        `trial` raises BadBundle for one whose graph does not run, which then neither gets in nor stays in. The photos
        beside the bundle come along.
        """
        held = self._add(bundle, trial)
        if bundle.photos.is_file() and not (held.photos.is_file() and filecmp.cmp(bundle.photos, held.photos)):
            with self._changing() as scratch:
                shutil.copy2(bundle.photos, scratch / "photos")
                (scratch / "photos").replace(held.photos)
        return held

    def _add(self, bundle: Bundle, trial: Callable[[Bundle], object] | None) -> Bundle:
        target = self._folders[0] / bundle.verify().identity
        with suppress(BadBundle):
            return _sound(target, trial)
        if trial:
            trial(bundle)
        with self._changing() as scratch:
            with suppress(BadBundle):  # Another process has just added it.
                if (held := _sound(target, None)).manifest == bundle.manifest:
                    return held
            (copy := scratch / "new").mkdir()
            for name in (*bundle.manifest.files, MANIFEST):
                shutil.copyfile(bundle.folder / name, copy / name)
            if target.exists():
                target.rename(scratch / "old")
            copy.rename(target)
        return Bundle.open(target)

    def make_default(self, identity: str) -> None:
        with self._changing() as scratch:
            (scratch / _DEFAULT).write_text(identity, encoding="utf-8")
            (scratch / _DEFAULT).replace(self._folders[0] / _DEFAULT)

    def remove(self, identity: str) -> None:
        with self._changing() as scratch, suppress(FileNotFoundError):
            photos_beside(self._folders[0] / identity).unlink(missing_ok=True)
            (self._folders[0] / identity).rename(scratch / "old")

    @contextmanager
    def _changing(self) -> Iterator[Path]:
        """A scratch folder from which a rename reaches the bundles, for one process at a time."""
        folder = self._folders[0]
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for leftover in folder.glob(".adding-*"):
                shutil.rmtree(leftover)
            with tempfile.TemporaryDirectory(prefix=".adding-", dir=folder) as scratch:
                yield Path(scratch)


@contextmanager
def unzipped(file: IO[bytes]) -> Iterator[Bundle]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "bundle")
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.BUNDLE_BYTES:
                    raise ValueError
                archive.extractall(folder)
        except Exception:  # Each decompressor has exceptions of its own.
            raise BadBundle("The body is not a whole ZIP of a bundle's files, or unpacks past the limit.") from None
        with suppress(FileNotFoundError):
            (folder / PHOTOS_SUFFIX).rename(photos_beside(folder))
        yield Bundle.open(folder)


def _sound(folder: Path, trial: Callable[[Bundle], object] | None) -> Bundle:
    bundle = Bundle.open(folder).verify()
    if trial:
        trial(bundle)
    return bundle
