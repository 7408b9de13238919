"""Which part of a photo the extractor sees."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image

from newkind.model.arrays import Floats, Pixels

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright photo."""


_CROPPED_UP_TO = 4 / 3
_WIDENING = 1.5
_END = 1 / 6
_MAGNIFIED_END = 0.28
"""The share of the frame that each end of a 3:1 picture gets. Squeezed evenly, the extractor all but ignores it."""


@dataclass(frozen=True)
class Preprocessing:
    """The graph takes `size` × `size` RGB bytes and applies `mean` and `std` itself."""

    size: int = 224
    crop: float = 0.875
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    std: tuple[float, float, float] = (0.229, 0.224, 0.225)

    def window(self, image: Image.Image, box: Box | None = None) -> Box:
        """The caller's box, or else the centre crop, which widens past 4:3 until it holds a long picture's ends."""
        if box:
            return box
        short = min(image.size)
        across, down = (
            min(1, (self.crop * short + _WIDENING * max(0, side - _CROPPED_UP_TO * short)) / side)
            for side in image.size
        )
        return (1 - across) / 2, (1 - down) / 2, (1 + across) / 2, (1 + down) / 2

    def pixels(self, image: Image.Image, box: Box | None = None) -> Pixels:
        """The window of an RGB image, resampled to (size, size, 3). Past 2:1 its ends are magnified, unless boxed."""
        left, top, right, bottom = self.window(image, box)
        left, top, right, bottom = left * image.width, top * image.height, right * image.width, bottom * image.height
        end = round(_end_share(image.size, box) * self.size)
        if end <= round(_END * self.size):
            return np.asarray(
                image.resize((self.size, self.size), Image.Resampling.BICUBIC, (left, top, right, bottom))
            )

        upright = image.height > image.width
        if upright:
            image, left, top, right, bottom = image.transpose(Image.Transpose.TRANSPOSE), top, left, bottom, right
        cuts = (left, left + _END * (right - left), right - _END * (right - left), right)
        parts = [
            image.resize((width, self.size), Image.Resampling.BICUBIC, (start, top, stop, bottom))
            for width, (start, stop) in zip((end, self.size - 2 * end, end), pairwise(cuts), strict=True)
        ]
        frame = np.concatenate([np.asarray(part) for part in parts], 1)
        return np.ascontiguousarray(frame.swapaxes(0, 1) if upright else frame)


def evened(grid: Floats, size: tuple[int, int], box: Box | None = None) -> Floats:
    """An (h, w) map over the pixels of a photo of this width and height, spaced evenly over its window instead."""
    share, axis = _end_share(size, box), int(size[0] > size[1])
    cells = (np.arange(grid.shape[axis]) + 0.5) / grid.shape[axis]
    seen_at = np.interp(cells, (0, _END, 1 - _END, 1), (0, share, 1 - share, 1))
    return np.apply_along_axis(lambda line: np.interp(seen_at, cells, line), axis, grid).astype(np.float32)


def _end_share(size: tuple[int, int], box: Box | None) -> float:
    length = 0 if box else min(1, max(0, max(size) / min(size) - 2))
    return _END + length * (_MAGNIFIED_END - _END)
