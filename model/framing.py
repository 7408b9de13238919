"""Which part of a photo the extractor sees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright photo."""

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

_CROPPED_UP_TO = 4 / 3
_WIDENING = 1.5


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
        """The window of an RGB image, resampled to (size, size, 3)."""
        left, top, right, bottom = self.window(image, box)
        region = (left * image.width, top * image.height, right * image.width, bottom * image.height)
        return np.asarray(image.resize((self.size, self.size), Image.Resampling.BICUBIC, region))
