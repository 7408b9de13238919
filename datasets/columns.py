"""Which column of a table holds what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from newkind.datasets.collecting import Unrecognised

_FILE = re.compile(r"((image|img|photo|picture)s?)?(file)?(path|name|id|url)?")
_LABEL = re.compile(r"(label|class|category|choice|species|target|tag)(s|es)?(name|id)?")
_ONE = ("1", "1.0")
_SPLIT = ("split", "set", "subset")
_CORNERS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
_SIZES = (("width", "height"), ("imagewidth", "imageheight"))
_OTHER_BOXES = re.compile(r"(b|bounding)?box(es)?[xywh]?|[xy](center|centre|min|max)?")


@dataclass(frozen=True)
class Columns:
    file: int
    labels: list[int]
    """One that holds labels, or several that are headed by labels and hold 0 or 1."""
    split: int | None
    box: list[int]
    size: list[int]

    @classmethod
    def of(
        cls,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        label_column: str | None,
        photos_in: Callable[[int], int],
    ) -> "Columns":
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
        found = next(filter(None, choices), [])
        one_hot = found == others and all(cells[place] in ("", "0", "0.0", *_ONE) for cells in rows for place in found)
        if not found or (len(found) > 1 and not one_hot):
            listed = ", ".join(heading for heading in header if heading)
            raise Unrecognised(f"It is not clear which column has the labels: {listed}. Name it with --label-column.")
        return cls(file, found, split, box, size)

    def labels_in(self, header: Sequence[str], cells: Sequence[str]) -> list[str]:
        if len(self.labels) == 1:
            return [cells[place] for place in self.labels if cells[place]]
        return [header[place] for place in self.labels if cells[place] in _ONE]


def key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def is_file_heading(heading: str) -> bool:
    return bool(key(heading) and _FILE.fullmatch(key(heading)))


def is_label_heading(heading: str) -> bool:
    return bool(_LABEL.fullmatch(key(heading)))


def _group(keys: list[str], spellings: Sequence[Sequence[str]]) -> list[int]:
    return next(([keys.index(name) for name in names] for names in spellings if set(names) <= set(keys)), [])
