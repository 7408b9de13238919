"""Reading a photo's header, and refusing there what cannot or may not be decoded.

Pillow's readers are called directly. `Image.open` would need its pixel limit and its list of formats changed, and
both belong to whichever program newkind runs in.
"""

import struct
from contextlib import suppress
from typing import IO

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile, is_supported

from newkind import limits
from newkind.errors import BadImage, TooLarge

ADVICE = "Send a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."

# A phone's MPO starts with a whole JPEG. AVIF comes before HEIF, whose reader claims the container they share.
_READERS = (
    JpegImageFile,
    PngImageFile,
    WebPImageFile,
    AvifImageFile,
    HeifImageFile,
    TiffImageFile,
    BmpImageFile,
    GifImageFile,
    PpmImageFile,
)
_SUBFILE_TYPE, _PREVIEW, _DNG_VERSION = 254, 1, 50706


def opened(file: IO[bytes], name: str) -> ImageFile:
    """The picture, with none of its pixels decoded yet."""
    if _is_raw(file):
        raise BadImage(
            f"{name} is a camera raw file (DNG or the like), of which only a preview could be read. "
            "Export it as a JPEG or TIFF."
        )
    try:
        image = _read_header(file, name)
    except Image.DecompressionBombError as error:
        raise TooLarge(f"{name} is too large for Pillow. {error} Scale it down.") from None
    if image.width * image.height > limits.PHOTO_PIXELS or max(image.size) > limits.PHOTO_SIDE:
        raise TooLarge(
            f"{name} has {image.width:,} × {image.height:,} pixels; the limit is {limits.PHOTO_PIXELS // 10**6} "
            f"megapixels, and {limits.PHOTO_SIDE:,} pixels a side. Scale it down."
        )
    return image


def mended(data: bytes) -> bytes:
    """Early encoders gave AVIF's alpha plane an `ipma` box of its own, which libavif refuses. Joins the two."""
    start = data.find(b"ipma", 0, 4096) - 4
    if data[4:12] != b"ftypavif" or start < 0:
        return data
    header = struct.Struct(">I8sI")  # size, type with version and flags, entries
    size, kind, entries = header.unpack_from(data, start)
    if data[start + size + 4 : start + size + 12] != kind:
        return data
    more_size, _, more_entries = header.unpack_from(data, start + size)
    middle, end = start + size, start + size + more_size
    body = data[start + header.size : middle] + data[middle + header.size : end]
    joined = header.pack(end - start, kind, entries + more_entries) + body + bytes(header.size)
    return data[:start] + joined + data[end:]


def _read_header(file: IO[bytes], name: str) -> ImageFile:
    file.seek(0)
    start = file.read(16)
    for reader in _READERS:
        # Importing a reader of Pillow's own registers the test of its first bytes.
        claims = is_supported if reader is HeifImageFile else Image.OPEN[reader.format][1]
        if claims and claims(start) is True:
            file.seek(0)
            with suppress(SyntaxError, IndexError, TypeError, struct.error):
                image: ImageFile = reader(file)
                return image
    raise BadImage(f"{name} is not a picture in a supported format. {ADVICE}")


def _is_raw(file: IO[bytes]) -> bool:
    """Most raw files are TIFFs whose first picture is a preview. Canon's CR2 has a mark of its own."""
    file.seek(0)
    start = file.read(10)
    if not start.startswith((b"II*\0", b"MM\0*")):
        return False
    tags = ImageFileDirectory_v2(start[:8])
    file.seek(tags.next)
    tags.load(file)
    return start[8:] == b"CR" or _DNG_VERSION in tags or bool(tags.get(_SUBFILE_TYPE, 0) & _PREVIEW)
