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
from newkind.training.holdout import Split
from newkind.training.measures import Embedded, Measures, Outcome
from newkind.training.photos import Photo
from newkind.training.progress import Progress
from newkind.training.settings import Settings
from newkind.training.trainer import Trainer
from newkind.training.world import World

KEPT = cache_dir() / "benchmarks" / "rdi"
HEADS = ("prototypes", "served")
NO_MASK = {"rho": -1, "masks": "features"}
"""The control. Every patch counts as relevant, so all that remains of RDI is a heavier cross-entropy."""


@dataclass(frozen=True)
class Task:
    trained: list[Photo]
    taught: list[Photo]
    """The examples of the base classes."""
    draws: list[list[Photo]]
    """Each holds the shots of all novel classes."""
    asked: list[Photo]

    def run(self, settings: dict[str, Any], *, train: bool = True) -> dict[str, list[Outcome]]:
        """For each head, the last session of each draw."""
        embedded, base = self._embedded(Settings(**settings), train), {photo.label for photo in self.taught}
        return {
            head: [
                embedded.classify(self.taught + shots, self.asked, base, plain=head == "prototypes")
                for shots in self.draws
            ]
            for head in HEADS
        }

    def _embedded(self, settings: Settings, train: bool) -> Embedded:
        photos = list(
            {photo.digest: photo for some in (self.taught, *self.draws, self.asked) for photo in some}.values()
        )
        digests = [[photo.digest for photo in some] for some in (self.trained, photos)]
        key = hashlib.sha256(json.dumps([settings.model_dump(), digests]).encode()).hexdigest()[:16]
        path = KEPT / f"{key}{'' if train else '-untrained'}.safetensors"
        if not path.exists():
            with World.join() as world, workspace.workspace(path, world) as work:
                trainer = Trainer(settings, Split(self.trained, [], []), work, KEPT, world, Progress())
                if train:
                    trainer.fit()
                made = trainer.trained(photos) if train else trainer.untrained(photos)
                workspace.save(
                    {"photos": torch.tensor(made.of(photos)), "references": torch.tensor(made.references)}, path
                )
        kept = safetensors.numpy.load_file(path)
        seen = set(digests[0] if train else ())
        return Embedded(dict(zip(digests[1], kept["photos"], strict=True)), kept["references"], seen)


def measures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    return Measures.mean([outcome.measures for outcome in outcomes]).model_dump()


def gain(outcomes: Sequence[Outcome], baseline: Sequence[Outcome]) -> dict[str, float]:
    """In points of AA, with its standard error over the asked photos."""
    differences = 100 * (np.mean([one.hits for one in outcomes], 0) - np.mean([one.hits for one in baseline], 0))
    return {"gain": differences.mean(), "standard error": differences.std(ddof=1) / np.sqrt(len(differences))}
