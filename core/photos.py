"""Photos as the use cases take them."""

import io
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from newkind import limits
from newkind.core import stopwatch
from newkind.errors import TooLarge
from newkind.model.arrays import Floats, Pixels
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging import decoding, regions
from newkind.model.imaging.regions import Region
from newkind.schemas import Box


def _fit_to_store(name: str) -> str:
    return "".join(filter(str.isprintable, name))[-limits.NAME_CHARACTERS :]


class PhotoInput(BaseModel):
    name: Annotated[str, AfterValidator(_fit_to_store)]
    data: bytes = Field(repr=False)
    boxes: list[Box | None] = Field(default=[None], min_length=1)
    """Each is answered or taught by itself. None is the whole photo."""

    def cut(self, *extractors: Extractor, keep: bool = False) -> list[Region]:
        framings = [extractor.bundle.manifest.preprocessing for extractor in extractors]
        with stopwatch.stage("decode"):
            return regions.cut(self.data, self.name, self.boxes, framings, keep=keep)


def framed(extractor: Extractor, cut: Sequence[Region]) -> Pixels:
    return np.stack([region.pixels[extractor.bundle.manifest.preprocessing] for region in cut])


def embedded(extractor: Extractor, cut: Sequence[Region]) -> Floats:
    with stopwatch.stage("embed"):
        return extractor.embed(framed(extractor, cut))


def require_within_limits(photos: Sequence[PhotoInput]) -> int:
    """Refuses from the headers alone. Returns the number of boxes, where a photo without one counts once."""
    count = sum(len(photo.boxes) for photo in photos)
    if count > limits.PHOTOS_PER_REQUEST:
        raise TooLarge(f"A request may hold {limits.PHOTOS_PER_REQUEST} photos or boxes. Send the rest in another.")
    if len(photos) * limits.PHOTO_PIXELS > limits.REQUEST_PIXELS:
        pixels = sum(decoding.work(io.BytesIO(photo.data)) for photo in photos)
        require_pixels_within_limit(pixels, sum(len(photo.data) for photo in photos))
    return count


def require_pixels_within_limit(pixels: int, size: int) -> None:
    """Real photos bring the bytes for their pixels. Blank ones could keep a worker busy for next to nothing."""
    most = limits.REQUEST_PIXELS + limits.REQUEST_PIXELS_A_BYTE * size
    if pixels > most:
        raise TooLarge(
            f"The photos have {pixels // 10**6:,} megapixels together; the limit for a request of this size is "
            f"{most // 10**6:,}. Send fewer at once."
        )
