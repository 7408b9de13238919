"""`newkind eval`: bundles through the incremental protocol, embedded by the extractor that serves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from newkind.model.arrays import Floats
from newkind.model.bundle import BASE_CLASSES, Bundle
from newkind.model.extractor import stock
from newkind.model.extractor.extractor import Extractor
from newkind.store import archive, vectors
from newkind.store.records import digest_of
from newkind.training import served
from newkind.training.data.photos import TrainingPhoto
from newkind.training.evaluate.analyses import Analyses, PatchCosines
from newkind.training.evaluate.measures import EmbeddedPhotos, Measures, Predictions
from newkind.training.evaluate.protocol import IncrementalProtocol, SessionPlan, plan
from newkind.training.progress import Progress
from newkind.training.record import TrainingRecord
from newkind.training.settings import TrainingSettings


class SessionScores(Measures, frozen=True):
    classes: int
    test_photos: int


class BundleScores(BaseModel, frozen=True):
    name: str
    extractor: str
    variant: str
    training: TrainingSettings | None
    sessions: list[SessionScores]
    """The first has the base classes alone."""
    average: Measures
    patch_cosines: PatchCosines | None


class EvalResults(BaseModel, frozen=True):
    dataset: str
    head: Literal["served", "prototypes"]
    notes: list[str]
    models: list[BundleScores]


@dataclass(frozen=True)
class BundleDetails:
    """What the report draws of one bundle."""

    last: Predictions
    base_classes: int
    analyses: Analyses


@dataclass(frozen=True, kw_only=True)
class EvalOptions:
    head: Literal["served", "prototypes"] = "served"
    device: str = "auto"
    precision: str = "float32"
    threads: int | None = None
    cache: Path | None = None
    analyse: bool = False


def evaluate(
    folder: Path, models: Sequence[str], protocol: IncrementalProtocol, options: EvalOptions
) -> tuple[EvalResults, list[BundleDetails]]:
    """Each model is a bundle's folder or a stock name. All get the same sessions; details come with `analyse`."""
    progress = Progress()
    bundles = [_open(model) for model in models]
    records = [TrainingRecord.of(bundle) for bundle in bundles]
    trained_on = frozenset().union(*(bundle.trained_on for bundle in bundles))
    sessions = plan(folder, protocol, next(filter(None, records), None), trained_on, progress)
    examples, test = sessions.after(len(sessions.taught) - 1)
    scores, details = [], []
    for bundle, record in zip(bundles, records, strict=True):
        extractor = Extractor(bundle, device=options.device, precision=options.precision, threads=options.threads)
        embedded = _embed(extractor, examples + test, options.cache, progress)
        outcomes = run_sessions(embedded, sessions, plain=options.head == "prototypes")
        analyses = None
        if options.analyse:
            analyses = Analyses.of(extractor, embedded, sessions, record.settings.rho if record else None, progress)
            details.append(BundleDetails(outcomes[-1], len(sessions.base), analyses))
        rows = [SessionScores(**dict(o.measures), classes=len(o.labels), test_photos=len(o.truth)) for o in outcomes]
        scores.append(
            BundleScores(
                name=bundle.manifest.name,
                extractor=bundle.identity,
                variant=extractor.variant,
                training=record.settings if record else None,
                sessions=rows,
                average=Measures.mean(rows),
                patch_cosines=analyses.patch_cosines if analyses else None,
            )
        )
    name = folder.resolve().name if protocol.dataset == "folder" else protocol.dataset
    return EvalResults(dataset=name, head=options.head, notes=sessions.notes, models=scores), details


def run_sessions(embedded: EmbeddedPhotos, sessions: SessionPlan, *, plain: bool) -> list[Predictions]:
    return [
        embedded.classify(*sessions.after(session), sessions.base, plain=plain)
        for session in range(len(sessions.taught))
    ]


def _open(model: str) -> Bundle:
    if model in stock.STOCK and not Path(model).exists():
        return stock.prepare(model)
    return Bundle.open(Path(model)).verify()


def _embed(
    extractor: Extractor, photos: list[TrainingPhoto], folder: Path | None, progress: Progress
) -> EmbeddedPhotos:
    embeddings = _base_embeddings(extractor.bundle)
    embeddings |= served.embed(
        extractor, [photo for photo in photos if photo.digest not in embeddings], folder, progress
    )
    return EmbeddedPhotos(embeddings, extractor.references, extractor.bundle.trained_on)


def _base_embeddings(bundle: Bundle) -> dict[str, Floats]:
    """By digest: those that a server, too, takes from the bundle."""
    if BASE_CLASSES not in bundle.manifest.files:
        return {}
    with (bundle.folder / BASE_CLASSES).open("rb") as file:
        return {
            digest_of(example.id): vectors.unpack([example.embedding], bundle.manifest.dimension)[0]
            for example in archive.Archive(file).examples()
        }
