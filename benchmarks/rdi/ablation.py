"""Neither of RDI's losses, each, and both, at the settings that the search chose: three seeds on the test photos."""

import numpy as np

from benchmarks.harness import result, save
from benchmarks.rdi.runs import HEADS, NO_MASK, Task, measures
from benchmarks.rdi.studies import from_command_line
from newkind.training.data.photos import check, subsample
from newkind.training.evaluate.protocol import IncrementalProtocol
from newkind.training.progress import Progress

ARMS = {"neither": {"method": "baseline"}, "ALR": {"beta": 0}, "ALI": {"lambda": 0}, "both": {}, "no mask": NO_MASK}
_SEEDS = range(3)


def spread(seeds: list[dict[str, float]]) -> dict[str, dict[str, float]]:
    """Each measure's mean and sample standard deviation."""
    columns = {name: [seed[name] for seed in seeds] for name in seeds[0]}
    return {name: {"mean": np.mean(values), "deviation": np.std(values, ddof=1)} for name, values in columns.items()}


def main() -> None:
    study, data = from_command_line(__doc__)
    recipe = study.recipe | result(f"search-{study.name}")["best"]
    trained, shots, test = (
        check(subsample(photos, most, 0), Progress())
        for photos, most in (
            (data.base, study.trained),
            (data.novel, IncrementalProtocol.shots),
            (data.test, study.tested),
        )
    )
    known = {photo.digest for photo in trained + shots}
    asked = [photo for photo in test if photo.digest not in known]
    task = Task(trained, subsample(trained, study.taught, 0), [shots], asked)
    runs = [{arm: task.run(recipe | change | {"seed": seed}) for arm, change in ARMS.items()} for seed in _SEEDS]

    figures = {}
    for head in HEADS:
        arms = {arm: [measures(run[arm][head]) for run in runs] for arm in ARMS}
        figures[head] = {
            arm: {
                "seeds": seeds,
                "measures": spread(seeds),
                "against neither": spread(
                    [
                        {name: one[name] - plain[name] for name in one}
                        for one, plain in zip(seeds, arms["neither"], strict=True)
                    ]
                ),
            }
            for arm, seeds in arms.items()
        }
    save(
        f"ablation-{study.name}",
        {"recipe": recipe, "trained photos": len(trained), "test photos": len(asked)} | figures,
    )


if __name__ == "__main__":
    main()
