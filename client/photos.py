"""Turning what callers have into files' bytes. Files go as they are, so the answer is the one that curl gets."""

import base64
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

from newkind import limits
from newkind.boxes import Edges
from newkind.client.values import is_missing
from newkind.errors import BadImage, InvalidInput, TooLarge
from newkind.folders import Scan

_LONGEST_PATH_SHOWN = 300


class ArrayLike(Protocol):
    """A NumPy array or a tensor."""

    def __array__(self) -> Any: ...


class ImageLike(Protocol):
    """A PIL image."""

    @property
    def __array_interface__(self) -> Any: ...


PhotoLike: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | ArrayLike | ImageLike
PhotosLike: TypeAlias = PhotoLike | Iterable[PhotoLike]


@dataclass(frozen=True)
class PhotoFile:
    name: str
    data: bytes
    boxes: tuple[Edges | None, ...] = (None,)
    """Each gives one result, example or row. Either `(None,)`, for the whole photo, or one or more boxes."""


def several(photos: PhotosLike) -> list[PhotoLike]:
    """A folder stands for the photos in it. One photo is never taken for a list of characters, lines or rows."""
    given: Any = photos
    listed: list[PhotoLike] = []
    for photo in [given] if _is_one(given) else given:
        if not is_folder(photo):
            listed.append(photo)
        elif found := Scan().photos(Path(photo)):
            listed += found
        else:
            raise InvalidInput(f"There is no photo in the folder {photo}.")
    return listed


def is_folder(photo: Any) -> bool:
    return _is_path(photo) and os.path.isdir(photo)  # noqa: PTH112  Path.is_dir raises for a name that is too long.


def path_of(photo: Any) -> Path | None:
    return Path(photo) if _is_path(photo) else None


def title(photo: PhotoLike, place: int) -> str:
    """The photo's path as it was given, or else its place among the photos of a call, counted from 1."""
    path = photo if _is_path(photo) else getattr(photo, "name", None) or getattr(photo, "filename", None)
    if not isinstance(path, str | os.PathLike) or not path:
        return f"photo {place}"
    text = os.fsdecode(path).encode(errors="replace").decode()
    return text if len(text) <= _LONGEST_PATH_SHOWN else f"{text[:40]}…{text[-40:]}"


def read(photo: PhotoLike, place: int = 1, *, bgr: bool = False) -> PhotoFile:
    """Raises BadImage or TooLarge for this photo's own fault, and InvalidInput for what is no photo at all."""
    name = title(photo, place)
    data = _bytes(photo, name, bgr)
    _check_size(len(data), name)
    return PhotoFile(Path(name).name, data)


def batches(files: Iterable[PhotoFile], most: int) -> Iterator[list[PhotoFile]]:
    """Of up to `most` photos, within a request's limits. Only a photo with too many boxes for one is sent twice."""
    batch: list[PhotoFile] = []
    for file in files:
        for start in range(0, len(file.boxes), limits.PHOTOS_PER_REQUEST):
            part = replace(file, boxes=file.boxes[start : start + limits.PHOTOS_PER_REQUEST])
            if batch and (len(batch) == most or not _fits([*batch, part])):
                yield batch
                batch = []
            batch.append(part)
    if batch:
        yield batch


def regions(files: Iterable[PhotoFile]) -> int:
    return sum(len(file.boxes) for file in files)


def _fits(batch: list[PhotoFile]) -> bool:
    size = sum(len(file.data) for file in batch)
    return regions(batch) <= limits.PHOTOS_PER_REQUEST and size <= limits.REQUEST_BYTES - limits.MB


def _is_one(given: Any) -> bool:
    if isinstance(given, str | os.PathLike | bytes | bytearray | memoryview) or hasattr(given, "read"):
        return True
    return not isinstance(given, Iterable) or _is_encoded(given) or getattr(given, "ndim", 1) not in (1, 4)


def _is_path(photo: Any) -> bool:
    return isinstance(photo, os.PathLike) or (isinstance(photo, str) and not photo.startswith("data:"))


def _is_encoded(photo: Any) -> bool:
    """A file's bytes in an array, as cv2.imencode and numpy.fromfile give them."""
    return getattr(photo, "ndim", 0) == 1 and str(photo.dtype) == "uint8" and hasattr(photo, "tobytes")


def _bytes(photo: Any, name: str, bgr: bool) -> bytes:
    if isinstance(photo, bytes | bytearray | memoryview):
        return bytes(photo)
    if _is_path(photo):
        return _path_bytes(photo, name)
    if isinstance(photo, str):
        return _uri_bytes(photo, name)
    if hasattr(photo, "read"):
        return _file_bytes(photo, name)
    if _is_encoded(photo):
        return bytes(photo.tobytes())
    if hasattr(type(photo), "__array_interface__") or hasattr(photo, "__array__"):
        try:
            from newkind.client import arrays
        except ModuleNotFoundError:
            raise InvalidInput("Sending an array needs Pillow: pip install pillow") from None
        return arrays.encode(photo, name, bgr=bgr)
    if is_missing(photo):
        raise BadImage(f"{name} is {photo}: a gap in a table, or what cv2.imread gives for a file that it cannot read.")
    hint = " For several photos, call classify_many." if isinstance(photo, list | tuple) else ""
    raise InvalidInput(
        f"{name} is a {type(photo).__name__}. Give a path, bytes, a file, a PIL image or an array.{hint}"
    )


def _path_bytes(path: str | os.PathLike[str], name: str) -> bytes:
    if str(path).startswith(("http://", "https://")):
        raise BadImage(f"{name} is a URL, and newkind fetches nothing. Download the photo, and give its bytes.")
    try:
        _check_size(Path(path).stat().st_size, name)
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        hint = " If it is base64, put `data:;base64,` in front." if len(str(path)) > _LONGEST_PATH_SHOWN else ""
        raise BadImage(f"{name} cannot be read: {getattr(error, 'strerror', error)}.{hint}") from None


def _uri_bytes(uri: str, name: str) -> bytes:
    header, _, text = uri.partition(",")
    try:
        if header.endswith(";base64"):
            return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        pass
    raise BadImage(f"{name} is a data URI that does not hold valid base64. It may be cut off.")


def _file_bytes(file: Any, name: str) -> bytes:
    start = file.tell() if getattr(file, "seekable", bool)() else None
    data = None if isinstance(file, io.TextIOBase) else file.read()
    if not isinstance(data, bytes):
        raise InvalidInput(f'{name} is a file in text mode. Open it with "rb".')
    if start is not None:
        file.seek(start)
    return data


def _check_size(size: int, name: str) -> None:
    if size > limits.PHOTO_BYTES:
        raise TooLarge(f"{name} is larger than the limit of {limits.PHOTO_BYTES // limits.MB} MB a photo.")
