"""`newkind teach` and `newkind classify`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from pydantic import TypeAdapter, ValidationError

from newkind.cli import output
from newkind.cli.options import Json, client_command, option
from newkind.client import Client
from newkind.errors import InvalidInput, NewkindError, TooLarge
from newkind.folders import Scan
from newkind.schemas import Box, Failure, Result, Taught

T = TypeVar("T")
Item = TypeVar("Item")
BoxOption = Annotated[str | None, option("box", "Look only at left,top,right,bottom, as fractions of each photo.")]

_REQUESTS_AT_ONCE = 2
_PHOTOS_AT_ONCE = 16


@client_command
def teach(
    client: Client,
    arguments: Annotated[list[str], typer.Argument(metavar="LABEL PHOTO... | FOLDER", show_default=False)],
    none_of_these: Annotated[bool, option("none-of-these", "The arguments are photos of no class.")] = False,
    metadata: Annotated[str | None, option("metadata", "A JSON object that comes back with answers.")] = None,
    box: BoxOption = None,
    as_json: Json = False,
) -> None:
    """Teach one class from photos, or a class for each subfolder of a folder."""
    scan, frame, details = Scan(), _box(box), parse_metadata(metadata)
    lessons: dict[str | None, list[Path]]
    if none_of_these:
        lessons = {None: _photos(scan, map(Path, arguments))}
    elif len(arguments) > 1:
        lessons = {arguments[0]: _photos(scan, map(Path, arguments[1:]))}
    else:
        lessons = dict(scan.classes(Path(arguments[0])).items())
    scan.skipped += [Path(arguments[0], label or "") for label, photos in lessons.items() if not photos]
    lessons = {label: photos for label, photos in lessons.items() if photos}
    output.report_skipped(scan.skipped)
    if not lessons:
        raise InvalidInput("No class folder holds a photo. Give a subfolder for each class, or LABEL and its photos.")

    def send(label: str | None) -> Taught | NewkindError:
        photos = lessons[label]
        boxes = [frame] * len(photos)
        try:
            if label is None:
                return client.teach_none_of_these(photos, boxes=boxes)
            return client.teach(label, photos, metadata=details, boxes=boxes)
        except (InvalidInput, TooLarge) as error:  # The other classes may be fine.
            return error
        finally:
            bar.advance(task, len(photos))

    with output.progress() as bar:
        task = bar.add_task("Teaching", total=sum(map(len, lessons.values())))
        outcomes = _in_parallel(send, lessons)
    taught = [outcome for outcome in outcomes if isinstance(outcome, Taught)]
    if as_json:
        output.show_json(taught)
    elif taught:
        output.show_table(["label", "added", "examples"], [(each.label, each.added, each.examples) for each in taught])
    for label, outcome in zip(lessons, outcomes, strict=True):
        if isinstance(outcome, NewkindError):
            output.say(f"Error in {label or 'none of these'}: {outcome}")
    for warning in (warning for each in taught for warning in each.warnings):
        output.say(f"Warning: {warning}")
    if len(taught) < len(outcomes):
        raise typer.Exit(1)


@client_command
def classify(
    client: Client,
    paths: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", show_default=False)],
    top_k: Annotated[int, option("top-k", "How many candidates the JSON lists.", min=1)] = 3,
    only: Annotated[list[str] | None, option("only", "Answer only with this label. May be repeated.")] = None,
    answer_rate: Annotated[float | None, option("answer-rate", 'From 0.5 to 1; lower says "unknown" more.')] = None,
    explain: Annotated[bool, option("explain", "Add the nearest examples and a heat map to the JSON.")] = False,
    box: BoxOption = None,
    as_json: Json = False,
    as_csv: Annotated[bool, option("csv", "Print CSV.")] = False,
) -> None:
    """Classify photos. Exits with 1 if any cannot be read."""
    scan, frame = Scan(), _box(box)
    photos = _photos(scan, paths)
    output.report_skipped(scan.skipped)

    def send(start: int) -> list[Result | NewkindError]:
        batch = photos[start : start + _PHOTOS_AT_ONCE]
        found = client.classify_many(
            batch, top_k=top_k, box=frame, only=only or None, answer_rate=answer_rate, explain=explain
        )
        bar.advance(task, len(batch))
        return found

    with output.progress() as bar:
        task = bar.add_task("Classifying", total=len(photos))
        results = [each for batch in _in_parallel(send, range(0, len(photos), _PHOTOS_AT_ONCE)) for each in batch]
    answers = [
        (str(photo).encode(errors="replace").decode(), result) for photo, result in zip(photos, results, strict=True)
    ]
    if as_json or explain:
        output.show_json([{"file": file, **_wire(result)} for file, result in answers])
    elif as_csv:
        output.show_csv(["file", "label", "confidence", "nearest", "error"], [_row(*answer) for answer in answers])
    else:
        output.show_table(["file", "label", "confidence"], [_line(*answer) for answer in answers])
    if any(isinstance(result, NewkindError) for result in results):
        raise typer.Exit(1)


def parse_metadata(text: str | None) -> dict[str, Any] | None:
    try:
        return None if text is None else TypeAdapter(dict[str, Any]).validate_json(text)
    except ValidationError:
        raise InvalidInput("""The metadata must be a JSON object, such as '{"sku": "0042"}'.""") from None


def _box(text: str | None) -> Box | None:
    try:
        return TypeAdapter[Box | None](Box | None).validate_python(text)
    except ValidationError:
        raise InvalidInput("--box is left,top,right,bottom as fractions from 0 to 1, such as 0.1,0,0.6,1.") from None


def _photos(scan: Scan, paths: Iterable[Path]) -> list[Path]:
    """A file that is named is taken whatever its extension."""
    photos = [photo for path in paths for photo in (scan.photos(path) if path.is_dir() else [path])]
    if not photos:
        raise InvalidInput("There is no photo in that folder.")
    return photos


def _in_parallel(send: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
    try:
        return list(pool.map(send, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _wire(result: Result | NewkindError) -> dict[str, Any]:
    return (result if isinstance(result, Result) else Failure.of(result)).model_dump()


def _row(file: str, result: Result | NewkindError) -> tuple[object, ...]:
    if isinstance(result, NewkindError):
        return file, None, None, None, result.message
    return file, result.label, result.confidence, result.candidates[0].label, None


def _line(file: str, result: Result | NewkindError) -> tuple[object, ...]:
    if isinstance(result, NewkindError):
        return file, f"error: {result}", None
    if result.label is None:
        return file, f"(unknown; nearest is {result.candidates[0].label})", None
    return file, result.label, output.percent(result.confidence)
