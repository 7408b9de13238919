"""`newkind train`, from the photos to the bundle.

The extractor is not trained again on the held-out photos, because the unknown rule and the preview of an upgrade rely
on examples that it has never seen.
"""

import os
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from newkind.errors import CannotStart
from newkind.model.arrays import Floats
from newkind.model.bundle import GRAPH, Bundle, Manifest
from newkind.model.extractor import stock
from newkind.model.extractor.extractor import Extractor
from newkind.training import packing, served
from newkind.training.backbones import Backbone, TwoTowers
from newkind.training.balance import Balance
from newkind.training.data import sources
from newkind.training.data.layouts import ReadOptions
from newkind.training.data.photos import TrainingPhoto, by_class, check, subsample
from newkind.training.data.split import HoldOutSplit, hold_out
from newkind.training.distributed import ProcessGroup
from newkind.training.evaluate.measures import EmbeddedPhotos
from newkind.training.evaluate.verdict import TrainingVerdict, choose, judge, mistakes
from newkind.training.export import export
from newkind.training.fit.trainer import Trainer
from newkind.training.progress import Progress
from newkind.training.record import RECORD, TrainingRecord
from newkind.training.settings import TrainingSettings
from newkind.training.workspace import workspace

_MISTAKES_FOR_DEPTH = 0.015
"""With fewer, whole photos have nothing left to teach, and the last blocks gain more from small windows."""


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How and where a run works. None of it is part of what makes two runs the same."""

    name: str | None = None
    device: str = "auto"
    threads: int | None = None
    loaders: int | None = None
    compiled: bool = False
    cache: Path | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    overwrite: bool = False


def train(
    source: sources.PhotoSource, out: Path, settings: TrainingSettings, options: RunOptions
) -> TrainingRecord | None:
    """Under torchrun, the leading process writes the bundle and the others return None."""
    packing.check_bundle_place(out, overwrite=options.overwrite)
    if options.threads:
        torch.set_num_threads(options.threads)
    try:
        with ProcessGroup.join(options.device) as group, workspace(out, group) as work:
            record = _Run(settings, options, group, work, Progress(quiet=not group.leads)).train(source, out)
            if record:
                packing.check_bundle_place(out, overwrite=options.overwrite)
                packing.deliver(work / "bundle", out)
            return record
    except torch.OutOfMemoryError:
        raise CannotStart("The GPU's memory is full. Lower --batch-size or --blocks.") from None
    except OSError as error:
        raise CannotStart(f"Training stopped: {error}. Once that is mended, the same command goes on.") from None


@dataclass(frozen=True)
class _Candidate:
    blend: float
    balance: Balance | None

    @classmethod
    def all(cls, blends: tuple[float, ...], balance: Balance | None) -> list["_Candidate"]:
        """A single held-out class can turn down a balance that helps the others. It seldom turns down half of it."""
        alone = [cls(0, balance.halved()), cls(0, balance)] if balance else []
        return alone + [cls(blend, balance) for blend in blends]

    def apply(self, trainer: Trainer) -> None:
        trainer.blend(self.blend)
        trainer.backbone.balance = self.balance


@dataclass(frozen=True)
class _Outcome:
    blend: float
    verdict: TrainingVerdict | None
    embedded: EmbeddedPhotos


@dataclass(frozen=True)
class _Run:
    settings: TrainingSettings
    options: RunOptions
    group: ProcessGroup
    work: Path
    progress: Progress

    def train(self, source: sources.PhotoSource, out: Path) -> TrainingRecord | None:
        settings, progress, reading = self.settings, self.progress, self.options.reading
        found = sources.find(source, settings.dataset, self.work, self.group, progress, reading)
        sample = subsample(found.photos, settings.photos_per_class, settings.seed)
        photos = check(sample, progress, skip_bad=reading.skip_bad)
        split = hold_out(photos, settings.hold_out_photos, settings.hold_out_classes, settings.seed)
        trained, novel = list(by_class(split.seen)), list(by_class(split.novel))
        trainer = Trainer(settings, split, self.work, self.options.cache, self.group, progress)
        before = trainer.untrained(photos) if split.unseen or split.novel else None
        deep = settings.deepened(len(split.seen)) if isinstance(trainer.backbone, TwoTowers) else None
        if before and deep and (wrong := mistakes(split, before, settings.seed)) > _MISTAKES_FOR_DEPTH:
            progress.say(
                f"The untrained extractor gets {wrong:.0%} of the held-out photos wrong, so every block will learn. "
                f"That takes about twice as long as --blocks {settings.blocks}."
            )
            settings, trainer = deep, Trainer(deep, split, self.work, self.options.cache, self.group, progress)
        steps = settings.total_steps(len(split.seen))
        progress.say(
            f"Training on {len(split.seen):,} photos of {len(trained):,} classes for {steps:,} steps on "
            f"{self.group.size} × {self.group.device.type}. Held out: {len(split.unseen):,} more photos of those, "
            f"and {len(split.novel):,} of {len(novel):,} other classes."
        )
        outcome = self._learn(trainer, photos, split, before)
        if outcome is None:
            return None
        progress.say("Writing the bundle.")
        staged = self.work / "bundle"
        shutil.rmtree(staged, ignore_errors=True)
        manifest = _write_graph(trainer.backbone, staged, self.options.name or out.resolve().name)
        manifest = manifest if outcome.blend else packing.set_apart(manifest, photos)
        bundle = Bundle.seal(staged, manifest)
        exact = self.group.dtype(settings.mixed_precision) == torch.float32
        record = TrainingRecord(
            extractor=manifest.identity,
            settings=settings,
            steps=steps,
            trained_classes=trained,
            held_out_classes=novel,
            trained_photos=len(split.seen),
            held_out_photos=len(photos) - len(split.seen),
            onnx_cosine=packing.check_graph(bundle, photos, outcome.embedded, exact=exact),
            blend=outcome.blend,
            balanced=trainer.backbone.balance is not None,
            verdict=outcome.verdict,
        )
        after = replace(outcome.embedded, embeddings=self._as_served(bundle, photos))
        packing.write_base_classes(staged, manifest, photos, after, found.metadata)
        (staged / RECORD).write_text(record.model_dump_json(indent=2, by_alias=True), encoding="utf-8")
        packing.write_photos(Bundle.seal(staged, manifest).photos, photos)
        return record

    def _learn(
        self, trainer: Trainer, photos: list[TrainingPhoto], split: HoldOutSplit, before: EmbeddedPhotos | None
    ) -> _Outcome | None:
        """Leaves the backbone as the bundle will have it. Only the leading process gets the outcome."""
        settings, balance = self.settings, trainer.balance()
        trainer.fit(self._loaders(), compiled=self.options.compiled)
        chooses = before and trainer.backbone.source and not settings.blend
        candidates = _Candidate.all(trainer.blends, balance) if chooses else [_Candidate(settings.blend or 1, balance)]
        embedded = {}
        for candidate in candidates:
            candidate.apply(trainer)
            embed = trainer.trained if candidate.blend else trainer.untrained
            embedded[candidate] = embed(photos if before else packing.probes(photos))
        if not self.group.leads:
            return None
        verdicts = judge(split, before, embedded, settings.seed) if before else {}
        kept, verdict = choose(verdicts) if chooses and verdicts else (candidate, verdicts.get(candidate))
        if kept is None:
            assert before is not None
            _Candidate(0, None).apply(trainer)
            return _Outcome(0, verdict, before)
        kept.apply(trainer)
        return _Outcome(kept.blend, verdict, embedded[kept])

    def _as_served(self, bundle: Bundle, photos: list[TrainingPhoto]) -> dict[str, Floats]:
        """In another precision than the photos asked about, base classes would lose up to a point to later ones."""
        device = "cpu" if self.group.device.type == "cpu" else "auto"
        extractor = Extractor(bundle, device=device, threads=self.options.threads)
        return served.embed(extractor, photos, self.options.cache or self.work, self.progress)

    def _loaders(self) -> int:
        """On a CPU the network keeps all cores busy, and loading beside it gains nothing."""
        if self.options.loaders is not None:
            return self.options.loaders
        return min(8, (os.cpu_count() or 1) // self.group.local_size) if self.group.device.type == "cuda" else 0


def _write_graph(backbone: Backbone, folder: Path, name: str) -> Manifest:
    """Stock weights get the stock graph. Another export of them would round otherwise in int8, and change answers."""
    manifest = backbone.manifest(name)
    if not stock.has_identity(backbone.name, manifest.identity):
        return export(backbone, folder, name=name)
    folder.mkdir()
    shutil.copyfile(stock.prepare(backbone.name).folder / GRAPH, folder / GRAPH)
    return manifest
