"""Which column of a table holds what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from newkind.datasets.collecting import Unrecognised

_FILE = re.compile(r"((image|img|photo|picture)s?)?(file)?(path|name|id|url)?")
_LABEL = re.compile(r"(label|class|category|choice|species|target|tag)(s|es)?(name|id)?")
_SPLIT = ("split", "set", "subset")
_CORNERS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
_SIZES = (("width", "height"), ("imagewidth", "imageheight"))
_OTHER_BOXES = re.compile(r"(b|bounding)?box(es)?[xywh]?|[xy](center|centre|min|max)?")


@dataclass(frozen=True)
class Columns:
    file: int
    label: int
    split: int | None
    box: list[int]
    size: list[int]

    @classmethod
    def of(cls, header: Sequence[str], label_column: str | None, photos_in: Callable[[int], int]) -> "Columns":
        """`photos_in` says how well a column's cells name photos, which counts for more than its heading does."""
        keys = [key(heading) for heading in header]
        split = next((place for place, each in enumerate(keys) if each in _SPLIT), None)
        box, size = _group(keys, _CORNERS), _group(keys, _SIZES)
        free = [place for place in range(len(keys)) if place not in (split, *box, *size)]
        file = max(free, key=lambda place: (photos_in(place), is_file_heading(header[place])), default=0)
        stray = ", ".join(header[place] for place in free if place != file and _OTHER_BOXES.fullmatch(keys[place]))
        if not box and stray.casefold() not in ("", "y"):
            raise Unrecognised(f"It seems to have boxes in {stray}. Give boxes as xmin, ymin, xmax and ymax.")
        others = [place for place in free if place != file and keys[place] not in ("", "id", "index", "unnamed0")]
        if label_column is not None:
            choices = [[place for place, each in enumerate(keys) if each == key(label_column)]]
        else:
            named = [place for place in others if _LABEL.fullmatch(keys[place])]
            plain = [place for place in named if keys[place] == "label"]
            choices = [plain, [place for place in named if not keys[place].endswith("id")], named, others]
        if len(found := next(filter(None, choices), [])) != 1:
            listed = ", ".join(heading for heading in header if heading)
            raise Unrecognised(f"It is not clear which column has the labels: {listed}. Name it with --label-column.")
        return cls(file, found[0], split, box, size)


def key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def is_file_heading(heading: str) -> bool:
    return bool(key(heading) and _FILE.fullmatch(key(heading)))


def is_label_heading(heading: str) -> bool:
    return bool(_LABEL.fullmatch(key(heading)))


def _group(keys: list[str], spellings: Sequence[Sequence[str]]) -> list[int]:
    return next(([keys.index(name) for name in names] for names in spellings if set(names) <= set(keys)), [])
