"""Drawn pictures on which a fast graph is calibrated and checked.

They follow the dead leaves model (Lee, Mumford and Huang, 2001): opaque shapes of all sizes, laid over each other,
have the edges and spectrum of photos.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from newkind.model.arrays import Pixels


def pictures(size: int, seeds: range) -> Pixels:
    """One picture for each seed, (n, size, size, 3), the same on every call."""
    return np.stack([_leaves(size, np.random.RandomState(seed)) for seed in seeds])


def _leaves(size: int, random: np.random.RandomState) -> Pixels:
    side = 2 * size
    tint = random.uniform(60, 200, 3)
    image = Image.new("RGB", (side, side), tuple(map(int, tint)))
    draw = ImageDraw.Draw(image)
    for _ in range(int(10 ** random.uniform(1, 3))):
        centre = random.uniform(0, side, 2)
        reach = side * 10 ** random.uniform(-2, -0.6) * random.uniform(0.4, 1, 2)
        colour = np.clip(tint + random.normal(0, 55) + random.normal(0, 35, 3), 0, 255)
        shape = draw.ellipse if random.rand() < 0.6 else draw.rectangle
        shape([*(centre - reach), *(centre + reach)], tuple(map(int, colour)))
    soft = image.filter(ImageFilter.GaussianBlur(random.uniform(0, 2))).reduce(2)
    grain = random.normal(0, random.uniform(1, 6), (size, size, 3))
    pixels: Pixels = np.clip(np.asarray(soft) + grain, 0, 255).astype(np.uint8)
    return pixels
