"""How to train DINOv2 for CIFAR-100, judged on validation classes split from the base classes. Reads no test photo."""

import random

from benchmarks.harness import save
from benchmarks.rdi.runs import HEADS, Task, gain, measures
from benchmarks.rdi.studies import from_command_line
from newkind.training.data.photos import LabelledPhoto, by_class, check, subsample
from newkind.training.evaluate.protocol import IncrementalProtocol
from newkind.training.progress import Progress

_SHARED = {"size": 182, "crop": 1, "epochs": 3}
_WHOLE = {"tau": 16, "patch_share": 1, "epochs": 2}
_RECIPES = [
    {},
    {"tau": 16},
    {"tau": 8},
    {"tau": 16, "learning_rate": 1.5e-4},
    {"tau": 32, "patch_share": 0.6, "learning_rate": 2.5e-5},
    {"tau": 24, "patch_share": 1, "epochs": 1, "learning_rate": 1e-4, "batch_size": 16},
    _WHOLE,
    _WHOLE | {"learning_rate": 2.5e-5},
]
_TRAINED, _TAUGHT, _ASKED = 28, 20, 12
_FOR_SHOTS, _DRAWS = 18, 10


def validation_task(base: list[LabelledPhoto]) -> Task:
    """A third of the base classes play the novel ones."""
    classes = by_class(check(subsample(base, _TRAINED + _ASKED, 0), Progress()))
    labels = random.Random(0).sample(list(classes), len(classes) // 3)
    novel = [classes.pop(label) for label in labels]

    def part(groups: list[list[LabelledPhoto]], start: int, count: int) -> list[LabelledPhoto]:
        return [photo for photos in groups for photo in photos[start : start + count]]

    old = list(classes.values())
    draws = [subsample(part(novel, 0, _FOR_SHOTS), IncrementalProtocol.shots, draw) for draw in range(_DRAWS)]
    asked = part(old, _TRAINED, _ASKED) + part(novel, _FOR_SHOTS, _ASKED)
    return Task(part(old, 0, _TRAINED), part(old, 0, _TAUGHT), draws, asked)


def main() -> None:
    study, data = from_command_line(__doc__, ["cifar100"])
    task = validation_task(data.base)
    untrained = task.run(_SHARED, train=False)
    runs = [(None, untrained), *((recipe, task.run(_SHARED | recipe)) for recipe in _RECIPES)]
    trials = [
        {"settings": recipe} | {head: measures(run[head]) | gain(run[head], untrained[head]) for head in HEADS}
        for recipe, run in runs
    ]
    save(f"recipes-{study.name}", {"shared": _SHARED, "asked photos": len(task.asked), "trials": trials})


if __name__ == "__main__":
    main()
