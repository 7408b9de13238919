"""One decoded photo, cut into the regions that extractors embed."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from newkind.model.arrays import Pixels
from newkind.model.imaging import decoding
from newkind.model.imaging.framing import LEAST_SIDE, Box, Preprocessing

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
        """Only for a region that was cut with `keep`. It is as large as the largest of its framings needs."""
        assert self.kept
        return decoding.stored_copy(self.kept, self.box, max(_sides(list(self.pixels))))


def cut(
    data: bytes, name: str, boxes: Sequence[Box | None], framings: Sequence[Preprocessing], *, keep: bool = False
) -> list[Region]:
    """A region for each box, framed for each extractor.

    The photo is decoded once for all extractors that need it equally large, and then let go. So what one extractor
    sees does not depend on which others ask.
    """
    finest = min(boxes, key=lambda box: min(box[2] - box[0], box[3] - box[1]) if box else 1)
    framed: list[dict[Preprocessing, Pixels]] = [{} for _ in boxes]
    for side in _sides(framings):
        image = decoding.load(data, name, finest, side)
        for box, pixels in zip(boxes, framed, strict=True):
            pixels |= {framing: framing.pixels(image, box) for framing in framings if framing.side == side}
    large = image.width * image.height > _PIXELS_KEPT
    return [
        Region(box, image.size, pixels, (decoding.reduced(image, box, side) if large else image) if keep else None)
        for box, pixels in zip(boxes, framed, strict=True)
    ]


def _sides(framings: Sequence[Preprocessing]) -> list[int]:
    return sorted({framing.side for framing in framings}) or [LEAST_SIDE]
