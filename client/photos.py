"""Turning what callers have into files to upload. Files go as they are, so the answer is the one that curl gets."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, runtime_checkable

from newkind import limits
from newkind.errors import BadImage, InvalidInput, TooLarge


@runtime_checkable
class ArrayLike(Protocol):
    """A NumPy array or a PIL image."""

    @property
    def __array_interface__(self) -> Any: ...


Photo: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | ArrayLike
File = tuple[str, bytes]

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


def several(photos: Photo | Iterable[Photo]) -> list[Photo]:
    """One photo is never taken for a list of characters, lines or rows."""
    if isinstance(photos, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(photos, "read"):
        return [photos]  # type: ignore[list-item]
    if not isinstance(photos, Iterable) or getattr(photos, "ndim", 4) < 4:
        return [photos]  # type: ignore[list-item]
    return list(photos)


def read(photo: Photo, place: int = 1) -> File:
    name = f"photo {place}"
    if isinstance(photo, bytes | bytearray | memoryview):
        return name, bytes(photo)
    if isinstance(photo, str | os.PathLike):
        return _printable(Path(photo).name), _read_path(Path(photo))
    if hasattr(photo, "read"):
        start = photo.tell() if getattr(photo, "seekable", bool)() else None  # type: ignore[union-attr]
        data = photo.read() if not isinstance(photo, io.TextIOBase) else None
        if not isinstance(data, bytes):
            raise InvalidInput(f'{name} is a file in text mode. Open it with "rb".')
        if start is not None:
            photo.seek(start)  # type: ignore[union-attr]
        return _printable(Path(str(getattr(photo, "name", name))).name), data
    if hasattr(type(photo), "__array_interface__"):
        return name, _encode(photo, name)
    hint = " For several photos, call classify_many." if isinstance(photo, list | tuple) else ""
    raise InvalidInput(
        f"{name} is a {type(photo).__name__}. Give a path, bytes, a file, a PIL image or an array.{hint}"
    )


def batches(files: Iterable[File], most: int) -> Iterator[list[File]]:
    """As few as stay within the server's limits."""
    batch: list[File] = []
    for file in files:
        if batch and (
            len(batch) == most or sum(len(data) for _, data in [*batch, file]) > limits.REQUEST_BYTES - limits.MB
        ):
            yield batch
            batch = []
        batch.append(file)
    if batch:
        yield batch


def _read_path(path: Path) -> bytes:
    try:
        if path.stat().st_size > limits.PHOTO_BYTES:
            raise TooLarge(f"{path} is larger than the limit of {limits.PHOTO_BYTES // limits.MB} MB a photo.")
        return path.read_bytes()
    except OSError as error:
        raise BadImage(f"{path} cannot be read: {error.strerror}.") from None


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()


def _encode(photo: Any, name: str) -> bytes:
    """Without loss, and with the orientation and colour profile that a PIL image carries."""
    try:
        from PIL import Image, ImageOps
    except ImportError:
        raise InvalidInput("Sending an array needs Pillow: pip install pillow") from None
    try:
        image = photo if isinstance(photo, Image.Image) else Image.fromarray(photo)
    except (TypeError, ValueError):
        raise InvalidInput(
            f"{name} is an array of {photo.dtype} with shape {photo.shape}. Give uint8 RGB or RGBA as "
            "(height, width, channels), or grey as (height, width)."
        ) from None
    file, kind = io.BytesIO(), "PNG" if image.mode in _PNG_MODES else "TIFF"
    try:
        ImageOps.exif_transpose(image).save(file, kind, compress_level=1, icc_profile=image.info.get("icc_profile"))
    except (OSError, ValueError) as error:
        raise BadImage(f"{name} cannot be encoded: {error}.") from None
    return file.getvalue()
