"""Teaching and classifying."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from newkind import limits
from newkind.client.exchange import Session, Steps
from newkind.client.photos import File, Photo, batches, read, several
from newkind.errors import BadImage, InvalidInput, NewkindError, TooLarge
from newkind.labels import clean_label
from newkind.schemas import Box, Failure, Result, Results, Taught

_CLASSIFIED_AT_ONCE = 16


def teach(
    session: Session,
    label: str,
    photos: Photo | Iterable[Photo],
    *,
    metadata: dict[str, Any] | None = None,
    boxes: Sequence[Box | None] | None = None,
) -> Steps[Taught]:
    """Creates the class or adds to it. `boxes` has a (left, top, right, bottom) in fractions, or None, for each photo.

    It is all or nothing up to 256 photos and 256 MB. More go in several such requests, and can be sent again safely.
    """
    fields = {"label": clean_label(label)} | ({} if metadata is None else {"metadata": json.dumps(metadata)})
    return (yield from _teach(session, "/v1/classes", fields, several(photos), boxes))


def teach_none_of_these(
    session: Session, photos: Photo | Iterable[Photo], *, boxes: Sequence[Box | None] | None = None
) -> Steps[Taught]:
    """Teaches photos that belong to no class, so that their like is answered as unknown."""
    return (yield from _teach(session, "/v1/none-of-these", {}, several(photos), boxes))


def classify(
    session: Session,
    photo: Photo,
    *,
    top_k: int = 3,
    box: Box | None = None,
    only: Sequence[str] | None = None,
    answer_rate: float | None = None,
    explain: bool = False,
) -> Steps[Result]:
    """The result's `label` is None for "unknown". `only` limits the answer to some labels."""
    (result,) = yield from classify_many(
        session, [photo], top_k=top_k, box=box, only=only, answer_rate=answer_rate, explain=explain
    )
    if isinstance(result, NewkindError):
        raise result
    return result


def classify_many(
    session: Session,
    photos: Iterable[Photo],
    *,
    top_k: int = 3,
    box: Box | None = None,
    only: Sequence[str] | None = None,
    answer_rate: float | None = None,
    explain: bool = False,
    progress: Callable[[int], object] | None = None,
) -> Steps[list[Result | NewkindError]]:
    """One entry for each photo, in order: its result, or the error of a photo that cannot be read.

    `progress` is called with the number of photos done so far.
    """
    if only is not None and not only:
        raise InvalidInput("`only` is empty. Name at least one label, or leave it out.")
    params = {"top_k": top_k, "box": box and _text(box), "answer_rate": answer_rate, "explain": explain}
    params["only"] = only if only is None or isinstance(only, str) else list(only)  # type: ignore[assignment]
    listed = several(photos)
    results: dict[int, Result | NewkindError] = {}
    waiting: list[int] = []

    def readable() -> Iterable[File]:
        for place, photo in enumerate(listed):
            try:
                file = read(photo, place + 1)
            except (BadImage, TooLarge) as error:
                results[place] = error
            else:
                waiting.append(place)
                yield file

    for batch in batches(readable(), _CLASSIFIED_AT_ONCE):
        try:
            reply = yield from session.fetch(Results, "POST", "/v1/classify", params=params, files=_form(batch))
            entries = reply.results
        except (BadImage, TooLarge) as error:  # A lone photo's fault comes as the reply's status.
            entries = [Failure.of(error)] * len(batch)
        for entry in entries:
            results[waiting.pop(0)] = entry.exception() if isinstance(entry, Failure) else entry
        if progress:
            progress(len(results))
    return [results[place] for place in range(len(listed))]


def _teach(
    session: Session, path: str, fields: dict[str, str], photos: list[Photo], boxes: Sequence[Box | None] | None
) -> Steps[Taught]:
    if not photos:
        raise InvalidInput("There is no photo to teach. Give one or more.")
    if boxes is not None and len(boxes) != len(photos):
        raise InvalidInput(f"There are {len(boxes)} boxes for {len(photos)} photos. Give one, or None, for each.")
    texts = [_text(box) if box else "" for box in boxes or ()]
    ids: list[str] = []
    added, warnings = 0, list[str]()
    for batch in batches((read(photo, n) for n, photo in enumerate(photos, 1)), limits.PHOTOS_PER_REQUEST):
        data = fields | {"box": texts[len(ids) : len(ids) + len(batch)]}
        taught = yield from session.fetch(Taught, "POST", path, data=data, files=_form(batch))
        ids, added, warnings = ids + taught.example_ids, added + taught.added, warnings + taught.warnings
    return taught.model_copy(update={"example_ids": ids, "added": added, "warnings": warnings})


def _form(batch: list[File]) -> list[tuple[str, File]]:
    return [("images", file) for file in batch]


def _text(box: Box) -> str:
    return ",".join(map(str, box))
