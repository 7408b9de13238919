"""Searches RDI's settings one after another, on validation classes split from the base classes. Reads no test photo."""

import functools
import json
import random
from typing import Any

from benchmarks.harness import save
from benchmarks.rdi.runs import HEADS, NO_MASK, Task, gain, measures
from benchmarks.rdi.studies import Data, Study, from_command_line
from newkind.training.data.photos import by_class, check, subsample
from newkind.training.evaluate.measures import Predictions
from newkind.training.evaluate.protocol import IncrementalProtocol
from newkind.training.progress import Progress

_START = {"tau": 16, "beta": 0.25, "lambda": 0.25, "rho": None, "mask_source": "live", "masks": "features"}
_DRAWS = 10
_TIE = 0.1
"""Points of AA. A smaller lead is a few answers, and plain prototypes then decide."""


def validation_task(study: Study, data: Data) -> Task:
    """A third of the base classes play the novel ones. Each class is asked about on photos that it keeps aside."""
    photos = check(subsample(data.base, study.validated + study.trained, 0), Progress())
    aside = subsample(photos, study.validated, 1)
    held = {photo.digest for photo in aside}
    rest = by_class(photo for photo in photos if photo.digest not in held)
    novel = random.Random(0).sample(list(rest), len(rest) // 3)
    trained = [photo for label in rest if label not in novel for photo in rest[label]]
    pool = subsample([photo for label in novel for photo in rest[label]], study.taught, 0)
    draws = [subsample(pool, IncrementalProtocol.shots, draw) for draw in range(_DRAWS)]
    return Task(trained, subsample(trained, study.taught, 0), draws, aside + check(data.validation, Progress()))


def main() -> None:
    study, data = from_command_line(__doc__)
    task, recipe = validation_task(study, data), study.recipe | study.search_recipe
    trials: dict[str, dict[str, Any]] = {}

    @functools.cache
    def cross_entropy(tau: float) -> dict[str, list[Predictions]]:
        return task.run(recipe | _START | {"method": "baseline", "tau": tau})

    def accuracy(settings: dict[str, Any]) -> float:
        """Tries the settings beside cross-entropy at the same τ."""
        name = json.dumps(settings)
        if name not in trials:
            plain = cross_entropy(settings["tau"])
            rdi = task.run(recipe | settings)
            trials[name] = {"settings": settings} | {
                head: {"cross-entropy": measures(plain[head]), "RDI": measures(rdi[head])}
                | gain(rdi[head], plain[head])
                for head in HEADS
            }
            Progress().say(f"{name}: {trials[name][study.head]}")
        return float(trials[name][study.head]["RDI"]["AA"])

    def winner(tried: list[dict[str, Any]]) -> dict[str, Any]:
        most = max(map(accuracy, tried))
        tied = [settings for settings in tried if accuracy(settings) > most - _TIE]
        return max(tied, key=lambda settings: trials[json.dumps(settings)]["prototypes"]["RDI"]["AA"])

    best = _START
    for setting, values in {
        "tau": (8, 16, 32),
        "beta": (0.05, 0.25, 1),
        "lambda": (0.05, 0.25, 1, 4),
        "rho": (None, *study.rhos),
        "mask_source": ("live", "frozen"),
        "masks": ("features", "pixels"),
    }.items():
        best = winner([best | {setting: value} for value in values])
    for setting, value in study.afterwards.items():
        best = winner([best, best | {setting: value}])
    accuracy(best | NO_MASK)
    sizes = {
        "trained classes": len(by_class(task.trained)),
        "validation classes": len(by_class(task.draws[0])),
        "trained photos": len(task.trained),
        "asked photos": len(task.asked),
        "draws": _DRAWS,
    }
    save(
        f"search-{study.name}",
        {"recipe": recipe, **sizes, "head": study.head, "best": best, "trials": [*trials.values()]},
    )


if __name__ == "__main__":
    main()
