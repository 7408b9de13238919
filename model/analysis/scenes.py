"""Finding the examples of a class that are frames of one scene, such as a camera trap's burst.

Their embeddings can differ as much as any two photos' do, since the animal moves. But the rest of the frame stays
the same, pixel for pixel, and gives the class away in a test that later photos will not pass.
"""

import numpy as np
from PIL import Image

from newkind.model.arrays import Floats, Indices
from newkind.model.head.evidence import members
from newkind.model.imaging.framing import Box

_SIDE = 16
_OF_OTHERS, _OF_TEXTURE = 0.3, 0.7
_COMPARED = 32


def thumbnail(photo: Image.Image, box: Box | None) -> Floats:
    """The flattened grey levels of a photo or its box."""
    left, top, right, bottom = np.tile(photo.size, 2) * (box or (0, 0, 1, 1))
    small = photo.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BOX, (left, top, right, bottom))
    return np.asarray(small, np.float32).ravel()


def first_frames(thumbnails: Floats, classes: Indices) -> Indices:
    """(n,): for each of n examples, the first of its class that shows the same scene.

    Most of their pixels differ far less than those of other classes' photos do, and less than neighbouring pixels
    do. So a backdrop that all classes share makes no scene, and nor does a plain one.
    """
    first = np.arange(len(classes))
    for rows in members(classes):
        others = thumbnails[np.flatnonzero(classes != classes[rows[0]])[:_COMPARED]]
        while len(rows) > 1 and len(others):
            frame = thumbnails[rows[0]]
            usual, texture = np.median(_differences(others, frame)), np.median(np.abs(np.diff(frame)))
            same = _differences(thumbnails[rows], frame) < min(_OF_OTHERS * usual, _OF_TEXTURE * texture)
            first[rows[same]] = rows[0]
            rows = rows[1:][~same[1:]]
    return first


def _differences(thumbnails: Floats, frame: Floats) -> Floats:
    """The median over the pixels, less any change of exposure."""
    changes = thumbnails - frame
    differences: Floats = np.median(np.abs(changes - np.median(changes, 1, keepdims=True)), 1)
    return differences
