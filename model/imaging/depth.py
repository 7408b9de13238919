"""From 16-bit and floating-point samples to eight bits."""

import math
import re
import sys
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from newkind.model.arrays import Floats

_GREY_SCALES = (1, 255, 65535)
_COLOUR_SCALES = (255, 1023, 4095, 16383, 65535)
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|LA);16([BLN])")
"""Pillow's names for the layouts of which it keeps only the high byte."""
_ROWS_AT_ONCE = 256


def load(image: ImageFile, reopen: Callable[[], ImageFile]) -> None:
    """Decodes the pixels. If they are 16-bit colour with too little in the high bytes, the low ones are read too."""
    first = image.tile[0].args if image.tile else None
    deep = _DEEP_COLOUR.fullmatch(str(first[0] if isinstance(first, tuple) and first else first))
    image.load()
    if not deep or np.ptp(np.quantile(_sample(image), [0.001, 0.999])) >= 64:
        return
    lower = _low_bytes(reopen(), deep)
    black, white = _black_and_white((_sample(image) * 256 + _sample(lower)).ravel(), _COLOUR_SCALES)
    if (black, white) == (0, 65535):
        return
    for top in range(0, image.height, _ROWS_AT_ONCE):
        rows = 0, top, image.width, min(image.height, top + _ROWS_AT_ONCE)
        high, low = np.array(image.crop(rows)), np.asarray(lower.crop(rows))
        high[..., :3] = _bytes(high[..., :3] * np.float32(256) + low[..., :3], black, white)
        image.paste(Image.frombytes(image.mode, high.shape[1::-1], high.tobytes()), rows)


def eight_bits(image: Image.Image) -> Image.Image:
    """A loaded image as L, LA, RGB, RGBA or CMYK."""
    if image.mode.startswith(("I", "F")):
        return _stretched(image)
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


def _low_bytes(image: ImageFile, layout: re.Match[str]) -> Image.Image:
    """Told the opposite byte order, Pillow keeps the other byte."""
    bands, order = layout.groups()
    is_big = order == "B" or (order == "N" and sys.byteorder == "big")
    other = "RGBA" if bands == "LA" else f"{bands};16{'L' if is_big else 'B'}"
    image.tile = [
        tile._replace(args=(other, *tile.args[1:]) if isinstance(tile.args, tuple) else other) for tile in image.tile
    ]
    image.load()
    return image.getchannel(1).convert("RGB") if bands == "LA" else image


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
