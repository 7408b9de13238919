"""The classes that came with a bundle."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace

from newkind import limits
from newkind.errors import BadArchive
from newkind.model.bundle import BASE_CLASSES, Bundle, photo_member
from newkind.store.archive import Archive, ArchivedExample
from newkind.store.records import digest_of


class BaseClasses(Archive):
    """Examples get their photos from the file beside the bundle, if it is there.

    Photos are looked up by digest, so a file that was left by another bundle can do no harm.
    """

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle.folder / BASE_CLASSES)
        self._photos = bundle.photos

    def examples(self) -> Iterator[ArchivedExample]:
        if not self._photos.is_file():
            yield from super().examples()
            return
        try:
            with zipfile.ZipFile(self._photos) as photos:
                members = {each.filename for each in photos.infolist() if each.file_size <= limits.COPY_BYTES}
                for example in super().examples():
                    name = photo_member(digest_of(example.id))
                    yield replace(example, photo=photos.read(name)) if name in members else example
        except (OSError, EOFError, zipfile.BadZipFile) as error:
            raise BadArchive(
                f"The bundle's photos, {self._photos.name}, are damaged ({error}). Copy the file again, or remove it."
            ) from None
