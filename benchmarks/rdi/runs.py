"""One training run and its measures. Finished runs, first stages and checkpoints are kept, so nothing is done twice."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from newkind.paths import cache_dir
from newkind.training import workspace
from newkind.training.data.photos import LabelledPhoto
from newkind.training.data.split import HoldOutSplit
from newkind.training.distributed import ProcessGroup
from newkind.training.evaluate.measures import EmbeddedPhotos, Measures, Predictions
from newkind.training.fit.trainer import Trainer
from newkind.training.progress import Progress
from newkind.training.settings import TrainingSettings

KEPT = cache_dir() / "benchmarks" / "rdi"
HEADS = ("prototypes", "served")
NO_MASK = {"rho": -1, "masks": "features"}
"""The control. Every patch counts as relevant, so all that remains of RDI is a heavier cross-entropy."""


@dataclass(frozen=True)
class Task:
    trained: list[LabelledPhoto]
    taught: list[LabelledPhoto]
    """The examples of the base classes."""
    draws: list[list[LabelledPhoto]]
    """Each holds the shots of all novel classes."""
    asked: list[LabelledPhoto]

    def run(self, settings: dict[str, Any], *, train: bool = True) -> dict[str, list[Predictions]]:
        """For each head, the last session of each draw."""
        embedded, base = self._embedded(TrainingSettings(**settings), train), {photo.label for photo in self.taught}
        return {
            head: [
                embedded.classify(self.taught + shots, self.asked, base, plain=head == "prototypes")
                for shots in self.draws
            ]
            for head in HEADS
        }

    def _embedded(self, settings: TrainingSettings, train: bool) -> EmbeddedPhotos:
        photos = list(
            {photo.digest: photo for some in (self.taught, *self.draws, self.asked) for photo in some}.values()
        )
        digests = [[photo.digest for photo in some] for some in (self.trained, photos)]
        key = hashlib.sha256(json.dumps([settings.model_dump(), digests]).encode()).hexdigest()[:16]
        path = KEPT / f"{key}{'' if train else '-untrained'}.safetensors"
        if not path.exists():
            with ProcessGroup.join() as group, workspace.workspace(path, group) as work:
                trainer = Trainer(settings, HoldOutSplit(self.trained, [], []), work, KEPT, group, Progress())
                if train:
                    trainer.fit()
                made = trainer.trained(photos) if train else trainer.untrained(photos)
                workspace.save(
                    {"photos": torch.tensor(made.of(photos)), "references": torch.tensor(made.references)}, path
                )
        kept = safetensors.numpy.load_file(path)
        seen = set(digests[0] if train else ())
        return EmbeddedPhotos(dict(zip(digests[1], kept["photos"], strict=True)), kept["references"], seen)


def measures(outcomes: Sequence[Predictions]) -> dict[str, float]:
    return Measures.mean([outcome.measures for outcome in outcomes]).model_dump()


def gain(outcomes: Sequence[Predictions], baseline: Sequence[Predictions]) -> dict[str, float]:
    """In points of AA, with its standard error over the asked photos."""
    differences = 100 * (np.mean([one.hits for one in outcomes], 0) - np.mean([one.hits for one in baseline], 0))
    return {"gain": differences.mean(), "standard error": differences.std(ddof=1) / np.sqrt(len(differences))}
