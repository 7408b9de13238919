"""The bundle folder, in which workers find extractors by identity."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from newkind.errors import BadBundle, ExtractorMissing, NewerFormat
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

    def add(self, bundle: Bundle, *, default: bool = False) -> Bundle:
        """Copies the bundle in, unless a sound one of its identity is there: collections may be using that."""
        folder, target = self._folders[0], self._folders[0] / bundle.verify().identity
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            for leftover in folder.glob(".adding-*"):
                shutil.rmtree(leftover)
            with tempfile.TemporaryDirectory(prefix=".adding-", dir=folder) as scratch:
                try:
                    Bundle.open(target).verify()
                except BadBundle:
                    (copy := Path(scratch, "bundle")).mkdir()
                    for name in (*bundle.manifest.files, MANIFEST):
                        shutil.copyfile(bundle.folder / name, copy / name)
                    shutil.rmtree(target, ignore_errors=True)
                    copy.rename(target)
                if default:
                    Path(scratch, _DEFAULT).write_text(bundle.identity, encoding="utf-8")
                    Path(scratch, _DEFAULT).replace(folder / _DEFAULT)
        return Bundle.open(target)
