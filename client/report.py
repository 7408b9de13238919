"""An evaluation as one HTML file."""

import base64
import io
import mimetypes
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from newkind.boxes import Edges
from newkind.client.evaluation import Evaluation, Judged
from newkind.limits import MB

_SIDE = 360
_MARGIN = 0.25
"""Of a box's size, shown around it."""
_BROWSERS_SHOW = ("image/avif", "image/bmp", "image/gif", "image/jpeg", "image/png", "image/webp")
_WHOLE_FILES_BYTES = 20 * MB
_RATES_SHOWN = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)


@dataclass(frozen=True)
class Thumbnail:
    media_type: str
    data: bytes
    box: Edges | None
    """As fractions of the thumbnail."""

    @property
    def uri(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.data).decode()}"


def render(evaluation: Evaluation) -> str:
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    pages.filters["percent"] = lambda share: "–" if share is None else f"{share:.1%}"
    advised = evaluation.answer_rate_for_target
    shown = (*_RATES_SHOWN, evaluation.answer_rate, advised and advised.value)
    return pages.from_string((files("newkind.client") / "templates/evaluation.html").read_text("utf-8")).render(
        evaluation=evaluation,
        rates=[each for each in evaluation.answer_rates if each.value in shown],
        worst=list(zip(evaluation.worst, _thumbnails(evaluation.worst), strict=True)),
    )


def _thumbnails(photos: Sequence[Judged]) -> Iterator[Thumbnail | None]:
    """A file that cannot be shrunk, as none can in the bare install, goes in whole as long as there is room."""
    room = _WHOLE_FILES_BYTES
    for each in photos:
        photo, made = Path(each.file), None
        with suppress(ImportError, OSError, ValueError):
            made = _shrunk(photo, each.box)
        with suppress(OSError):
            made = made or _whole(photo, each.box, room)
        room -= len(made.data) if made else 0
        yield made


def _whole(photo: Path, box: Edges | None, room: int) -> Thumbnail | None:
    kind = mimetypes.guess_type(photo.name)[0]
    return Thumbnail(kind, photo.read_bytes(), box) if kind in _BROWSERS_SHOW and photo.stat().st_size <= room else None


def _shrunk(photo: Path, box: Edges | None) -> Thumbnail:
    from PIL import Image, ImageOps

    if photo.suffix.lower() in (".heic", ".heif", ".hif"):
        from pillow_heif import open_heif

        image = open_heif(photo).to_pillow()
    else:
        with Image.open(photo) as opened:
            image = ImageOps.exif_transpose(opened)
    if image.mode.startswith(("I", "F")):  # Converting deep grey would clip it to white.
        image = image.convert("F")
        low, high = image.getextrema()
        image = image.point(lambda level: (level - low) * (255 / (high - low or 1)))  # type: ignore[operator]
    if box:
        left, top, right, bottom = box
        across, down = _MARGIN * (right - left), _MARGIN * (bottom - top)
        x0, y0, x1, y1 = max(0, left - across), max(0, top - down), min(1, right + across), min(1, bottom + down)
        image = image.crop((x0 * image.width, y0 * image.height, x1 * image.width, y1 * image.height))
        box = (left - x0) / (x1 - x0), (top - y0) / (y1 - y0), (right - x0) / (x1 - x0), (bottom - y0) / (y1 - y0)
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image := image.convert("RGBA"), mask=image)
    ImageOps.contain(flat, (_SIDE, _SIDE)).save(file := io.BytesIO(), "JPEG", quality=85)
    return Thumbnail("image/jpeg", file.getvalue(), box)
