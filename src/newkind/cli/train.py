"""`newkind train` and `newkind eval`."""

import inspect
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import newkind
from newkind.cli import output
from newkind.cli.options import (
    DEFAULT_URL,
    Json,
    Key,
    LabelColumn,
    Layout,
    PhotoFolder,
    Url,
    keyword,
    option,
    with_parameters,
)
from newkind.errors import InvalidInput
from newkind.folders import photos_beside
from newkind.settings import Settings as ServerSettings
from newkind.settings import variable
from newkind.training.settings import Dataset, TrainingSettings, presets

if TYPE_CHECKING:
    from newkind.training.evaluate.incremental import EvalResults
    from newkind.training.record import TrainingRecord

_MEASURES = ("BA", "NA", "AA", "NN", "confusion")

Device = Annotated[str, option("device", "auto, cpu, cuda or cuda:N.")]
Threads = Annotated[int | None, option("threads", "CPU threads for each process.", min=1)]
Cache = Annotated[Path | None, option("cache", "Keep activations and embeddings in this folder, for later runs.")]
SkipBad = Annotated[bool, option("skip-bad", "Name bad photos, bad labels and empty classes, and go on without them.")]
Overwrite = Annotated[bool, option("overwrite", "Replace what an earlier run wrote to --out.")]


def train(
    folder: Annotated[Path | None, typer.Argument(help="A folder of classes, a data set or a labels file.")] = None,
    *,
    out: Annotated[Path, option("out", "The bundle's folder.")],
    from_collection: Annotated[str | None, option("from-collection", "Train on what a server was taught.")] = None,
    url: Url = DEFAULT_URL,
    key: Key = None,
    preset: Annotated[str | None, option("preset", f"Ready-made settings: {', '.join(presets())}.")] = None,
    config: Annotated[Path | None, option("config", "A TOML file of settings. Flags override it.")] = None,
    name: Annotated[str | None, option("name", "The extractor's name. Unset: that of --out.")] = None,
    device: Device = "auto",
    threads: Threads = None,
    loaders: Annotated[int | None, option("loaders", "Processes that load photos.", min=0)] = None,
    compiled: Annotated[bool, option("compile", "Use torch.compile, which pays in long runs on a GPU.")] = False,
    cache: Cache = None,
    layout: Layout = None,
    photos: PhotoFolder = None,
    label_column: LabelColumn = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Train an extractor with RDI, and write a bundle for `newkind serve --model`.

    After an interrupt, the same command goes on where it stopped.
    """
    if (folder is None) == (from_collection is None):
        raise InvalidInput(
            "Give either labelled photos, such as a folder with one subfolder a class, or --from-collection NAME."
        )
    given = {
        TrainingSettings.model_fields[field].alias or field: value
        for field, value in flags.items()
        if value is not None
    }
    settings = TrainingSettings.gather(preset, config, given)

    def export(path: Path) -> None:
        with newkind.Client(url, key=key, collection=str(from_collection)) as client:
            client.export(path)

    from newkind.training import run
    from newkind.training.data.layouts import ReadOptions

    options = run.RunOptions(
        name=name,
        device=device,
        threads=threads,
        loaders=loaders,
        compiled=compiled,
        cache=cache,
        reading=ReadOptions(layout, photos, label_column, skip_bad),
        overwrite=overwrite,
    )
    record = run.train(folder or export, out, settings, options)
    if record and as_json:
        print(record.model_dump_json(indent=2, by_alias=True))
    elif record:
        _show_record(record, out, from_collection)


def _setting_flags() -> Iterator[inspect.Parameter]:
    """An absent flag is None, and leaves its setting to the file, the preset or the default."""
    for name, field in TrainingSettings.model_fields.items():
        kind: Any = field.annotation
        flag = (field.alias or name).replace("_", "-")
        default = "" if field.default is None else f" Default: {str(field.default).lower()}."
        names, text = f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}", f"{field.description}{default}"
        # A server's environment may hold NEWKIND_BATCH_SIZE, which means photos a pass there.
        own = "train_" if name in ServerSettings.model_fields else ""
        details = typer.Option(names, envvar=variable(own + (field.alias or name)), help=text)
        yield keyword(name, Annotated[kind | None, details], None)


*_own, _ = inspect.signature(train).parameters.values()
with_parameters(train, [*_own, *_setting_flags()])


def evaluate(
    folder: Annotated[Path, typer.Argument(help="A folder of classes, a data set or a labels file.")],
    *,
    model: Annotated[
        list[str] | None, option("model", "A bundle or a stock name; repeat it to compare. Unset: siglip2-dinov2.")
    ] = None,
    out: Annotated[Path | None, option("out", "A folder for results.json and report.html.")] = None,
    head: Annotated[Literal["served", "prototypes"], option("head", "prototypes is the paper's rule.")] = "served",
    dataset: Annotated[Dataset, option("dataset", "A named set has its standard classes and sessions.")] = "folder",
    splits: Annotated[Path | None, option("splits", "The folder of session_N.txt. Unset: seeded shots.")] = None,
    base: Annotated[int | None, option("base", "Base classes. Unset: the bundle's, or else half.", min=1)] = None,
    ways: Annotated[int | None, option("ways", "Classes a session. Unset: the set's, or else 5.", min=1)] = None,
    shots: Annotated[int, option("shots", "Photos that each novel class is taught from.", min=1)] = 5,
    seed: Annotated[int, option("seed", "Decides the shots, the samples and a folder's order of classes.")] = 0,
    photos_per_class: Annotated[int | None, option("photos-per-class", "Sample each base class.", min=1)] = None,
    test_photos_per_class: Annotated[int | None, option("test-photos-per-class", "Sample the tests.", min=1)] = None,
    device: Device = "auto",
    precision: Annotated[Literal["auto", "float32"], option("precision", "auto is faster, as in serving.")] = "float32",
    threads: Threads = None,
    cache: Cache = None,
    layout: Layout = None,
    photos: PhotoFolder = None,
    label_column: LabelColumn = None,
    skip_bad: SkipBad = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure extractors as classes are added session by session: BA, NA, AA, NN and confusion."""
    from newkind.model.extractor.stock import DEFAULT
    from newkind.training import packing
    from newkind.training.data.layouts import ReadOptions
    from newkind.training.evaluate import incremental
    from newkind.training.evaluate.protocol import IncrementalProtocol

    if out:
        from newkind.training.evaluate import report

        packing.check_place(out, overwrite=overwrite)
    protocol = IncrementalProtocol(
        dataset=dataset,
        splits=splits,
        base=base,
        ways=ways,
        shots=shots,
        seed=seed,
        photos_per_class=photos_per_class,
        test_photos_per_class=test_photos_per_class,
        reading=ReadOptions(layout, photos, label_column, skip_bad),
    )
    options = incremental.EvalOptions(
        head=head, device=device, precision=precision, threads=threads, cache=cache, analyse=bool(out)
    )
    results, details = incremental.evaluate(folder, model or [DEFAULT], protocol, options)
    text = results.model_dump_json(indent=2, by_alias=True)
    if as_json:
        print(text)
    else:
        _show_results(results)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        (out / "results.json").write_text(text, encoding="utf-8")
        (out / "report.html").write_text(report.render(results, details), encoding="utf-8")
        output.say(f"Wrote {out / 'results.json'} and {out / 'report.html'}.")


def _show_record(record: "TrainingRecord", out: Path, collection: str | None) -> None:
    from newkind.training.evaluate.measures import shown

    if verdict := record.verdict:
        before, after, single = verdict.in_use.before, verdict.in_use.after, verdict.single_shot
        photos = verdict.base_photos + verdict.novel_photos
        rows = [
            ("other photos of the trained classes", verdict.base_photos, shown(before.BA), shown(after.BA)),
            ("other classes, from a few shots", verdict.novel_photos, shown(before.NA), shown(after.NA)),
            ("both, with one example a class", photos, shown(single.before.AA), shown(single.after.AA)),
        ]
        output.show_table(["% right on what training never saw", "photos", "untrained", "trained"], rows)
        output.show(verdict.sentence)
        if not record.kept_training:
            output.show("So the bundle keeps the pretrained weights, and answers as the untrained column says.")
        elif verdict.choices > 1:
            output.show(
                f"These photos also chose the weights, {record.blend:.0%} of the way from pretrained to fully trained. "
                "That flatters the trained column a little, and the verdict allows for it."
            )
    elif record.settings.hold_out_photos or record.settings.hold_out_classes:
        output.show("Whether training helped is not known: no class has photos that differ enough to hold one out.")
    else:
        output.show("These settings hold nothing out. To see whether training helped, run `newkind eval`.")
    if record.balanced:
        output.show("The extractor has a balance of its own: the features that tell these photos apart count more.")
    output.show(f"The ONNX graph agrees with the trained network (cosine {record.onnx_cosine:.6f}).")
    output.show(f"The bundle holds no photo. Copies are in {photos_beside(out)}: keep that beside it, or to yourself.")
    use = ["upgrade", str(out), "--collection", collection] if collection else ["serve", "--model", str(out)]
    output.show(f"Wrote the extractor {record.extractor}. To use it: newkind {shlex.join(use)}")


def _show_results(results: "EvalResults") -> None:
    from newkind.training.evaluate.measures import shown

    for model in results.models:
        rows = [(str(number), str(session.classes), session) for number, session in enumerate(model.sessions)]
        output.show(f"{model.name}, {'served head' if results.head == 'served' else 'plain prototypes'}")
        output.show_table(
            ["session", "classes", *_MEASURES],
            [
                [session, classes, *(shown(getattr(measures, name)) for name in _MEASURES)]
                for session, classes, measures in [*rows, ("average", "", model.average)]
            ],
        )
        output.show("")
    output.show("\n".join(results.notes))
