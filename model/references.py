"""Drawn pictures that show the head how an extractor embeds a frame with nothing in it."""

import numpy as np

from newkind.model.framing import Pixels

_GREYS = (0, 24, 64, 128, 192, 255)
_COLOURS = ((255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (200, 150, 120), (90, 130, 170))
_NOISE = ((6, 4), (30, 12), (128, 4), (128, 20), (128, 74), (245, 6))


def pictures(size: int) -> Pixels:
    """Flat greys, flat colours and sensor noise, (r, size, size, 3), the same on every call."""
    flat = [np.full((size, size, 3), colour) for colour in (*_GREYS, *_COLOURS)]
    # NumPy promises a stable stream only for its legacy generator.
    random = np.random.RandomState(0)
    noisy = [random.normal(level, spread, (size, size, 3)) for level, spread in _NOISE]
    return np.clip(np.stack([*flat, *noisy]), 0, 255).astype(np.uint8)
