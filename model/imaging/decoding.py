"""From a file's bytes to an upright sRGB picture, the same for serving and for training."""

import hashlib
import io
import math
import struct
from contextlib import suppress
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from newkind import limits
from newkind.errors import BadImage, NewkindError, TooLarge
from newkind.model.arrays import Floats
from newkind.model.imaging.framing import Box

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)

# A phone's MPO opens as JPEG. AVIF comes before HEIF, whose plugin claims the container they share.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
_ADVICE = "Send a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."
_SRGB = ImageCms.createProfile("sRGB")
_BACKDROP = (255, 255, 255)
_SIDE = 256
"""Pixels kept across the short side of the photo or its box: what the centre crop of a 224 px extractor uses."""
_LONGEST_COPY = 2048

# `load` has a limit of its own, whose message names the file.
Image.MAX_IMAGE_PIXELS = None


def digest(data: bytes, box: Box | None = None) -> str:
    """Equal for the same file with the same box."""
    framed = hashlib.sha256(data)
    framed.update(repr(box and tuple(map(float, box))).encode())
    return framed.hexdigest()[:24]


def load(data: bytes, name: str, box: Box | None = None) -> Image.Image:
    """The whole first frame in RGB, reduced where that loses nothing that an extractor would see."""
    if not data:
        raise BadImage(f"{name} is empty. {_ADVICE}")
    if len(data) > limits.PHOTO_BYTES:
        raise TooLarge(f"{name} is larger than the limit of {limits.PHOTO_BYTES // limits.MB} MB a photo.")
    try:
        return _decode(data, name, box)
    except UnidentifiedImageError:
        raise BadImage(f"{name} is not a picture in a supported format. {_ADVICE}") from None
    except (NewkindError, MemoryError):
        raise
    except Exception as error:  # Decoders report damage through a dozen exception types.
        raise BadImage(f"{name} is damaged or cut off ({error}). Save or send it again.") from None


def work(file: IO[bytes]) -> int:
    """How many pixels decoding the photo would take, by its header. 0 for a photo that `load` refuses at once."""
    try:
        image = Image.open(file, formats=_FORMATS)
    except Exception:
        return 0
    pixels = image.width * image.height
    return pixels if pixels <= limits.PHOTO_PIXELS else 0


def is_stored_copy(data: bytes) -> bool:
    """Whether it is a whole JPEG of a size that `stored_copy` could have given."""
    try:
        image = Image.open(io.BytesIO(data), formats=["JPEG"])
        if max(image.size) > _LONGEST_COPY:
            return False
        image.draft("L", (1, 1))
        image.load()
    except Exception:
        return False
    return True


def reduced(image: Image.Image, box: Box | None = None) -> Image.Image:
    """A loaded photo at the size of its stored copy, without metadata."""
    scale = min(1, _SIDE / _short_side(image.size, box), _LONGEST_COPY / max(image.size))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    small = image.resize(size, Image.Resampling.LANCZOS)
    small.info = {}
    return small


def stored_copy(image: Image.Image, box: Box | None = None) -> bytes:
    """A small JPEG of a loaded photo, for a later extractor to embed."""
    file = io.BytesIO()
    reduced(image, box).save(file, "JPEG", quality=90)
    return file.getvalue()


def _decode(data: bytes, name: str, box: Box | None) -> Image.Image:
    image: Image.Image = Image.open(io.BytesIO(_mend_avif(data)), formats=_FORMATS)
    if image.width * image.height > limits.PHOTO_PIXELS:
        raise TooLarge(
            f"{name} has {image.width:,} × {image.height:,} pixels; the limit is "
            f"{limits.PHOTO_PIXELS // 10**6} megapixels. Scale it down."
        )
    # The photo may still lie on its side, so assume that the box's narrower edge runs along the short side.
    share = min(box[2] - box[0], box[3] - box[1]) if box else 1
    needed = math.ceil(min(_SIDE / share, min(image.size)))
    if image.format in ("JPEG", "MPO"):
        image.draft(None, (needed, needed))
    image.load()
    profile = image.info.get("icc_profile")
    # Viewers, too, show a photo whose camera data is broken. Pillow turns the pixels before it rewrites that data.
    with suppress(SyntaxError, struct.error, TypeError, ValueError):
        ImageOps.exif_transpose(image, in_place=True)
    image = _eight_bits(image)
    # Reducing weights each pixel by its alpha, so what lies hidden under transparency stays out.
    if (factor := min(image.size) // (2 * needed)) > 1:
        image = image.reduce(factor)
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    colours = _srgb(image.convert(image.mode.removesuffix("A")) if alpha else image, profile)
    return Image.composite(colours, Image.new("RGB", image.size, _BACKDROP), alpha) if alpha else colours


def _mend_avif(data: bytes) -> bytes:
    """Early encoders gave the alpha plane an `ipma` box of its own, which libavif refuses. Joins the two in place."""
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


def _eight_bits(image: Image.Image) -> Image.Image:
    """The image as L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        return _stretched(image)
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


def _stretched(image: Image.Image) -> Image.Image:
    """Deep grey as 0-255."""
    values = np.asarray(image).astype(np.float32)
    shown = np.isfinite(values) & (values != image.info.get("transparency", math.nan))
    step = max(1, min(image.size) // 512)
    black, white = _black_and_white(values[::step, ::step][shown[::step, ::step]])
    values[~shown] = white
    values -= black
    values *= 255 / (white - black)
    return Image.fromarray(np.clip(np.rint(values, out=values), 0, 255, out=values).astype(np.uint8))


def _black_and_white(values: Floats) -> tuple[float, float]:
    """A picture that uses a usual scale keeps its tones. One that fills a sliver of it, as cameras do, is spread."""
    if not np.any(values % 257):  # An 8-bit picture that was saved with 16.
        return 0, 65535
    low, high = np.quantile(values, [0.001, 0.999])  # So that a few hot or dead pixels do not set the range.
    if low == high:
        low, high = values.min(), values.max()
    for full in (1, 255, 65535):
        if 0 <= low <= high <= full and (high - low >= full / 4 or high == low):
            return 0, full
    return float(low), float(high if high > low else low + abs(low))


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    try:
        converted = profile and ImageCms.profileToProfile(image, io.BytesIO(profile), _SRGB, outputMode="RGB")
    except ImageCms.PyCMSError:  # Viewers, too, ignore a profile that is broken or made for another mode.
        converted = None
    return converted or image.convert("RGB")


def _short_side(size: tuple[int, int], box: Box | None) -> float:
    left, top, right, bottom = box or (0, 0, 1, 1)
    return min((right - left) * size[0], (bottom - top) * size[1])
