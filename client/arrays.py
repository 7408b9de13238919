"""Arrays, tensors and PIL images as files, without loss. Only this module of the SDK needs NumPy and Pillow."""

import io
import struct
import zlib
from typing import Any

from PIL import Image, ImageOps

from newkind.errors import BadImage, InvalidInput

_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_CHANNELS = (1, 3, 4)
_OVERSHOOT = 0.25
"""Bicubic resizing and sharpening take floats this share of their scale past black and white."""


def encode(photo: Any, name: str, *, bgr: bool = False) -> bytes:
    """A PIL image keeps its orientation and colour profile. `bgr` concerns arrays alone."""
    if isinstance(photo, Image.Image):
        return _saved(photo.convert("RGB") if photo.mode == "HSV" else photo, name)
    pixels = _channels_last(_as_array(photo, name), name)
    if pixels.ndim == 2:
        return _saved(Image.fromarray(_grey(pixels)), name)
    pixels = _colour(pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if bgr else pixels, name)
    return _saved(Image.fromarray(pixels), name) if pixels.itemsize == 1 else _deep_png(pixels)


def _as_array(photo: Any, name: str) -> Any:
    import numpy as np  # A PIL image needs none.

    if hasattr(photo, "detach"):  # NumPy cannot take a torch tensor that has a gradient, is on a GPU or is bfloat16.
        photo = photo.detach().cpu()
        photo = (photo.float() if photo.is_floating_point() else photo).numpy()
    pixels = np.asarray(photo)
    if pixels.dtype.kind not in "buif":
        raise InvalidInput(f"{name} is an array of {pixels.dtype}. Give one of numbers, or a table's column of paths.")
    return pixels.astype("uint8") * 255 if pixels.dtype.kind == "b" else pixels


def _channels_last(pixels: Any, name: str) -> Any:
    """As (height, width) or (height, width, 3 or 4)."""
    shape = pixels.shape
    if pixels.ndim == 4 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim == 3 and pixels.shape[2] not in _CHANNELS and pixels.shape[0] in _CHANNELS:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.size and pixels.ndim == 2:
        return pixels
    if pixels.size and pixels.ndim == 3 and pixels.shape[2] in _CHANNELS:
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels
    raise InvalidInput(
        f"{name} is an array of shape {shape}. A photo is (height, width), or has 1, 3 or 4 channels first or last. "
        "For a stack of photos, give list(stack) to a method that takes several."
    )


def _grey(pixels: Any) -> Any:
    """Deep grey goes as it is, for the decoder to spread."""
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        return pixels.astype(f"u{pixels.itemsize}")
    exact = _eight_bit_origin(pixels)
    return pixels.astype("float32") if exact is None else exact


def _colour(pixels: Any, name: str) -> Any:
    """As uint8 or uint16."""
    if pixels.dtype.kind == "u" and pixels.itemsize <= 2:
        return pixels
    if (exact := _eight_bit_origin(pixels)) is not None:
        return exact
    low, high = float(pixels.min()), float(pixels.max())
    # Nothing is guessed between 1.25 and 16, which is where the tops of normalised pictures lie.
    for least, white in ((0, 1), (16, 255)):
        if least <= high <= white * (1 + _OVERSHOOT) and low >= -high * _OVERSHOOT:
            return (pixels.astype("float32") * (255 / white)).round().clip(0, 255).astype("uint8")
    if low >= 0 and 255 < high <= 65535:
        return pixels.round().astype("uint16")
    raise InvalidInput(
        f"{name} has values from {low:.3g} to {high:.3g}. Give colour from 0 to 1, 255 or 65535, "
        "as it is before any normalising for a network."
    )


def _eight_bit_origin(pixels: Any) -> Any:
    """The uint8 array that `pixels` was cast from, perhaps with a division by 255, or None."""
    high = float(pixels.max())
    if not 0 <= pixels.min() <= high <= 255:
        return None
    levels = pixels.astype("float32") * (255 if pixels.dtype.kind == "f" and high <= 1 else 1)
    # float16 holds k / 255 to within a sixteenth of a level.
    return levels.round().astype("uint8") if abs(levels - levels.round()).max() < 0.07 else None


def _saved(image: Image.Image, name: str) -> bytes:
    file, kind = io.BytesIO(), "PNG" if image.mode in _PNG_MODES else "TIFF"
    try:
        ImageOps.exif_transpose(image).save(file, kind, compress_level=1, icc_profile=image.info.get("icc_profile"))
    except (OSError, ValueError) as error:
        raise BadImage(f"{name} cannot be encoded: {error}.") from None
    return file.getvalue()


def _deep_png(pixels: Any) -> bytes:
    """Pillow cannot write 16-bit colour."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, 2 if channels == 3 else 6, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows, 1), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
