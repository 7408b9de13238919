"""From 16-bit and floating-point samples to eight bits."""

import math
import re
import sys
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION, TiffImageFile

from newkind.errors import BadImage
from newkind.model.arrays import Floats

_GREY_SCALES = (1, 255, 65535)
_COLOUR_SCALES = (255, 1023, 4095, 16383, 65535)
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA|[RGBA]);16([BLN])")
"""Pillow's names for the layouts of which it keeps only the high byte."""
_ROWS_AT_ONCE = 256


def load(image: ImageFile, reopen: Callable[[], ImageFile], name: str) -> None:
    """Decodes the pixels. If they are 16-bit colour with too little in the high bytes, the low ones are read too."""
    _name_deep_layouts(image)
    deep = image.tile and _DEEP_COLOUR.fullmatch(_layout(image.tile[0].args))
    high_bytes_only = deep and _has_planes(image) and image.tile[0].codec_name == "libtiff"
    image.load()
    if not deep or np.ptp(np.quantile(_sample(image), [0.001, 0.999])) >= 64:
        return
    if high_bytes_only:
        if _sample(image).max() >= 64:
            return
        raise BadImage(
            f"{name} holds dim 16-bit colour in compressed, separate planes, which would be read nearly black. "
            "Save it uncompressed, with interleaved colours, or as a PNG."
        )
    lower = _low_bytes(reopen())
    black, white = _black_and_white((_sample(image) * 256 + _sample(lower)).ravel(), _COLOUR_SCALES)
    if (black, white) == (0, 65535):
        return
    # Alpha may have as few bits as the colours.
    most_alpha = np.asarray(image.getchannel("A")).max() * np.float32(256) if image.mode == "RGBA" else 65535
    opaque = min(full for full in _COLOUR_SCALES if full >= most_alpha)
    for top in range(0, image.height, _ROWS_AT_ONCE):
        rows = 0, top, image.width, min(image.height, top + _ROWS_AT_ONCE)
        high, low = np.array(image.crop(rows)), np.asarray(lower.crop(rows))
        high[..., :3] = _bytes(high[..., :3] * np.float32(256) + low[..., :3], black, white)
        if opaque < 65535:
            high[..., 3] = _bytes(high[..., 3] * np.float32(256) + low[..., 3], 0, opaque)
        image.paste(Image.frombytes(image.mode, high.shape[1::-1], high.tobytes()), rows)


def eight_bits(image: Image.Image) -> Image.Image:
    """A loaded image as L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        return _stretched(image)
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


def _name_deep_layouts(image: ImageFile) -> None:
    """Pillow would round a 16-bit PPM as it reads it, and version 12 takes a TIFF's 16-bit planes for 8-bit ones."""
    for index, tile in enumerate(image.tile):
        if tile.codec_name == "ppm" and tile.args == ("RGB", 65535):
            image.tile[index] = tile._replace(codec_name="raw", args="RGB;16B")
        elif tile.codec_name == "raw" and isinstance(image, TiffImageFile) and _has_planes(image):
            layout = f"{_layout(tile.args)[0]};16{'B' if image.tag_v2.prefix == b'MM' else 'L'}"
            image.tile[index] = tile._replace(args=_with_layout(tile.args, layout))


def _has_planes(image: ImageFile) -> bool:
    """Whether it is a TIFF with 16-bit colours one after the other."""
    tags = image.tag_v2 if isinstance(image, TiffImageFile) and image.mode.startswith("RGB") else None
    return tags is not None and tags.get(PLANAR_CONFIGURATION) == 2 and 16 in tags[BITSPERSAMPLE]


def _layout(arguments: object) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)


def _with_layout(arguments: object, layout: str) -> tuple[object, ...] | str:
    return (layout, *arguments[1:]) if isinstance(arguments, tuple) else layout


def _low_bytes(image: ImageFile) -> Image.Image:
    """Told the opposite byte order, Pillow keeps the other byte."""
    _name_deep_layouts(image)
    for index, tile in enumerate(image.tile):
        bands, order = _layout(tile.args).split(";16")
        is_big = order == "B" or (order == "N" and sys.byteorder == "big")
        other = "RGBA" if bands == "LA" else f"{bands};16{'L' if is_big else 'B'}"
        image.tile[index] = tile._replace(args=_with_layout(tile.args, other))
    image.load()
    return Image.merge("RGBA", [image.getchannel(band) for band in (1, 1, 1, 3)]) if bands == "LA" else image


def _sample(image: Image.Image) -> Floats:
    """The colours of some pixels that lie evenly over the picture."""
    size = min(image.width, 512), min(image.height, 512)
    colours = Image.merge("RGB", image.resize(size, Image.Resampling.NEAREST).split()[:3])
    return np.asarray(colours, np.float32)


def _stretched(image: Image.Image) -> Image.Image:
    """Deep grey as 0-255."""
    values = np.asarray(image).astype(np.float32)
    shown = np.isfinite(values) & (values != image.info.get("transparency", math.nan))
    step = max(1, min(image.size) // 512)
    black, white = _black_and_white(values[::step, ::step][shown[::step, ::step]], _GREY_SCALES)
    values[~shown] = white
    return Image.fromarray(_bytes(values, black, white))


def _bytes(values: Floats, black: float, white: float) -> np.ndarray:
    """Overwrites `values`."""
    values -= black
    values *= 255 / (white - black)
    return np.clip(np.rint(values, out=values), 0, 255, out=values).astype(np.uint8)


def _black_and_white(values: Floats, scales: Sequence[int]) -> tuple[float, float]:
    """A picture that uses a usual scale keeps its tones. One that fills a sliver of it, as cameras do, is spread."""
    if not np.any(values % 257):  # An 8-bit picture that was saved with 16.
        return 0, 65535
    low, high = np.quantile(values, [0.001, 0.999])  # So that a few hot or dead pixels do not set the range.
    if low == high:
        low, high = values.min(), values.max()
    for full in scales:
        if 0 <= low <= high <= full and (high - low >= full / 4 or high == low):
            return 0, full
    return float(low), float(high if high > low else low + abs(low))
