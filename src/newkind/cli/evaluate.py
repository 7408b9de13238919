"""`newkind eval`: with --collection it scores a live collection, and without it measures extractors."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer

from newkind import datasets
from newkind.cli import output, train
from newkind.cli.options import (
    DEFAULT_URL,
    AnswerRate,
    Json,
    Key,
    LabelColumn,
    Layout,
    PhotoFolder,
    Split,
    Url,
    keyword,
    option,
    with_parameters,
)
from newkind.client import Client
from newkind.client.evaluation import Evaluation
from newkind.datasets.spreadsheets import write_csv
from newkind.errors import Conflict, InvalidInput

_SHOWN = 10
_FILES = ("report.html", "results.json", "results.csv")


def _score_collection(
    folder: Annotated[
        Path, typer.Argument(metavar="PATH", help="Class folders, a data set's folder or a labels file.")
    ],
    *,
    # It has no variable: NEWKIND_COLLECTION, set for the other commands, must not change what this one measures.
    collection: Annotated[str | None, typer.Option("--collection", help="Score this collection of a server.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    target_precision: Annotated[float, option("target-precision", "Name the answer rate that reaches this.")] = 0.95,
    answer_rate: AnswerRate = None,
    split: Split = None,
    layout: Layout = None,
    photos: PhotoFolder = None,
    label_column: LabelColumn = None,
    out: Annotated[Path | None, option("out", "A folder for report.html and the results.")] = None,
    skip_bad: train.SkipBad = False,
    overwrite: train.Overwrite = False,
    as_json: Json = False,
) -> None:
    files = [] if out is None else [out] if out.suffix.lower() == ".html" else [out / name for name in _FILES]
    if not overwrite and (taken := [file for file in files if file.exists()]):
        raise Conflict(f"{taken[0]} exists already. Choose another --out, or add --overwrite.")
    whole = datasets.read(folder, layout=layout, photos=photos, label_column=label_column, skip_bad=skip_bad)
    output.say((tested := whole.to_test(split)).summary())
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
    with (
        Client(url, collection=collection, key=key) as client,
        output.counting("Scoring", len(tested.annotations)) as bar,
    ):
        found = client.evaluate(
            tested, split="all", target_precision=target_precision, answer_rate=answer_rate, progress=bar
        )
    if as_json:
        output.show_json(found)
    else:
        _show(found)
    for line in [
        *(note for note in found.notes if note not in tested.notes),
        *(f"Not scored: {why}" for why in found.unreadable),
    ]:
        output.say(line)
    for file in files:
        _write(found, file)
    output.say(f"Wrote {', '.join(map(str, files))}." if files else "For a report with the photos, add --out FOLDER.")
    if found.unreadable and not skip_bad:
        raise typer.Exit(1)


def evaluate(context: typer.Context, **given: Any) -> None:
    """Score a labelled set against a live collection, or measure extractors.

    With --collection: accuracy, unknowns, confusions, the worst photos, and the answer rate that reaches a precision.

    Without it: BA, NA, AA, NN and confusion of each --model, as classes are added session by session.
    """
    live = given["collection"] is not None
    command: Any = _score_collection if live else train.evaluate
    taken = inspect.signature(command).parameters
    for parameter in context.command.params:
        source = context.get_parameter_source(name := str(parameter.name))
        if name not in taken and source and source.name == "COMMANDLINE":
            raise InvalidInput(f"{parameter.opts[0]} {'does not go with' if live else 'needs'} --collection.")
    command(**{name: given[name] for name in taken})


def _options_of_both() -> list[inspect.Parameter]:
    own = inspect.signature(_score_collection).parameters
    others = [each for name, each in inspect.signature(train.evaluate).parameters.items() if name not in own]
    return [*own.values(), *others, keyword("context", typer.Context, None)]


with_parameters(evaluate, _options_of_both())


def _show(found: Evaluation) -> None:
    output.show(found.summary())
    weak = [each for each in found.classes if each.accuracy is not None and each.right < each.photos]
    tables: list[tuple[str, list[str], list[tuple[object, ...]]]] = [
        (
            "The weakest classes",
            ["label", "photos", "accuracy", "right", "wrong", "unknown"],
            [(c.label, c.photos, output.percent(c.accuracy), c.right, c.wrong, c.unknown) for c in weak],
        ),
        (
            "The commonest confusions",
            ["label", "taken for", "photos"],
            [(each.truth, each.answer, each.photos) for each in found.confusions],
        ),
        (
            "The worst photos",
            ["file", "label", "answer", "confidence"],
            [
                (
                    output.with_box(w.file, w.box),
                    w.truth,
                    w.result.label or "(unknown)",
                    output.percent(w.result.confidence),
                )
                for w in found.worst
            ],
        ),
    ]
    for title, columns, rows in tables:
        if rows:
            output.show(f"\n{title}")
            output.show_table(columns, rows[:_SHOWN])


def _write(found: Evaluation, file: Path) -> None:
    if file.suffix.lower() == ".html":
        return found.write_html(file)
    with file.open("w", encoding="utf-8", errors="replace", newline="") as text:
        if file.suffix == ".json":
            text.write(found.model_dump_json(indent=2))
        else:
            rows = found.rows()
            write_csv(text, list(rows[0]), [row.values() for row in rows])
    return None
