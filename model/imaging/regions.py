"""One decoded photo, cut into the regions that extractors embed."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from newkind.model.arrays import Pixels
from newkind.model.imaging import decoding
from newkind.model.imaging.framing import Box, Preprocessing

_PIXELS_KEPT = 500_000
"""A photo up to this size is kept as it is, so that only one whose copy is asked for costs its reduction."""


@dataclass(frozen=True)
class Region:
    """A box of a photo, or all of it."""

    box: Box | None
    photo_size: tuple[int, int]
    """Of the upright photo, as it was decoded."""
    pixels: dict[Preprocessing, Pixels]
    kept: Image.Image | None

    def stored_copy(self) -> bytes:
        """Only for a region that was cut with `keep`."""
        assert self.kept
        return decoding.stored_copy(self.kept, self.box)


def cut(
    data: bytes, name: str, boxes: Sequence[Box | None], framings: Sequence[Preprocessing], *, keep: bool = False
) -> list[Region]:
    """A region for each box, framed for each extractor. The photo is decoded once, and then let go."""
    finest = min(boxes, key=lambda box: min(box[2] - box[0], box[3] - box[1]) if box else 1)
    image = decoding.load(data, name, finest)
    large = image.width * image.height > _PIXELS_KEPT
    return [
        Region(
            box,
            image.size,
            {framing: framing.pixels(image, box) for framing in framings},
            (decoding.reduced(image, box) if large else image) if keep else None,
        )
        for box in boxes
    ]
