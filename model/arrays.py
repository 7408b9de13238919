"""The kinds of arrays that the model passes around."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def dots(first: Floats, second: Floats) -> Floats:
    """Inner products along the last axis."""
    products: Floats = np.einsum("...d,...d->...", first, second)
    return products


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis; zero stays zero."""
    scaled: Floats = vectors / np.sqrt(dots(vectors, vectors) + 1e-20)[..., None]
    return scaled
