"""A standard incremental protocol from end to end, as `newkind train` and `newkind eval` run it."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness import save
from benchmarks.rdi.runs import HEADS, KEPT
from newkind.model.bundle import MANIFEST, Bundle
from newkind.training import run
from newkind.training.evaluate import incremental
from newkind.training.evaluate.protocol import IncrementalProtocol
from newkind.training.record import TrainingRecord
from newkind.training.settings import TrainingSettings


@dataclass(frozen=True)
class Entry:
    preset: str | None
    settings: dict[str, Any]
    taught: int | None = None
    """The most photos of a base class that are taught."""
    tested: int | None = None


_CIFAR = {"dataset": "cifar100", "crop": 1, "hold_out_photos": 0, "hold_out_classes": 0}
_FIRST_STEPS = {"steps": 10, "batch_size": 32, "photos_per_class": 5}
ENTRIES = {
    "cifar100-small": Entry("broad", _CIFAR | {"size": 182, "photos_per_class": 150, "epochs": 1}, 150),
    "cifar100-base": Entry(
        "broad", _CIFAR | {"backbone": "dinov2-base", "size": 168, "photos_per_class": 60, "epochs": 1}, 60
    ),
    "cub200": Entry("cub200", {"epochs": 2, "blocks": 2, "augment": False, "batch_size": 32, "learning_rate": 0.003}),
    "cifar100-first-steps": Entry("cifar100", _FIRST_STEPS, 5, 5),
    "mini-imagenet-first-steps": Entry("mini-imagenet", _FIRST_STEPS, 5, 5),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entry", choices=ENTRIES)
    parser.add_argument("data", type=Path, help="the set's folder")
    parser.add_argument("--splits", type=Path, help="the folder of the standard session lists")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    entry, bundle = ENTRIES[options.entry], KEPT / options.entry
    settings = TrainingSettings.gather(entry.preset, None, entry.settings)
    record = TrainingRecord.of(Bundle.open(bundle)) if (bundle / MANIFEST).exists() else None
    if record is None or record.settings != settings:
        run.train(options.data, bundle, settings, run.RunOptions(threads=options.threads, cache=KEPT, overwrite=True))
    protocol = IncrementalProtocol(
        dataset=settings.dataset,
        splits=options.splits,
        photos_per_class=entry.taught,
        test_photos_per_class=entry.tested,
    )
    figures = {}
    for head in HEADS:
        how = incremental.EvalOptions(head=head, precision="auto", threads=options.threads, cache=KEPT)
        results, _ = incremental.evaluate(options.data, [str(bundle)], protocol, how)
        (scores,) = results.model_dump(by_alias=True)["models"]
        figures |= {"notes": results.notes} | {name: scores[name] for name in ("training", "variant")}
        figures[head] = {name: scores[name] for name in ("sessions", "average")}
    save(f"published-{options.entry}", figures)


if __name__ == "__main__":
    main()
