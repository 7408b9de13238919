"""What default training gains over the untrained default extractor, on sets of class folders.

Of at most 60 seeded classes a set, half are base classes and share up to 2,000 photos. The others are taught from five
each, and all share up to 800 test photos. One draw of those five moves a gain by as much as training does, so scores
are means of ten. A set that has train/ and test/ keeps that split. The work folder keeps each step, so a repeated
command goes on from there.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.harness import save
from newkind.model.extractor import stock
from newkind.training.evaluate.measures import Measures
from tests.servers import NEWKIND

_CLASSES, _PHOTOS, _TESTS = 60, 2000, 800
_DRAWS, _DRAWN_FROM = 10, 20


def lay_out(source: Path, work: Path) -> None:
    """Links to the photos: base/ to train on, and set/ with train/ and test/."""
    is_split = (source / "test").is_dir()
    folders = sorted(path for path in (source / "train" if is_split else source).iterdir() if path.is_dir())
    rng = random.Random(0)
    folders = rng.sample(folders, min(len(folders), _CLASSES))
    base, tests = folders[: len(folders) // 2], _TESTS // len(folders)
    for folder in folders:
        photos = _shuffled(folder, rng)
        if is_split:
            asked = _shuffled(source / "test" / folder.name, rng)[:tests]
        else:
            asked = photos[: min(tests, len(photos) // 2)]
        most = _PHOTOS // len(base) if folder in base else _DRAWN_FROM
        taught = [photo for photo in photos if photo not in asked][:most]
        parts = {"set/test": asked, "set/train": taught, "base": taught if folder in base else []}
        for part, some in parts.items():
            for photo in some:
                (link := work / part / folder.name / photo.name).parent.mkdir(parents=True, exist_ok=True)
                link.unlink(missing_ok=True)
                link.symlink_to(photo.resolve())


def _shuffled(folder: Path, rng: random.Random) -> list[Path]:
    photos = sorted(folder.iterdir())
    rng.shuffle(photos)
    return photos


def measure(source: Path, work: Path) -> dict[str, Any]:
    lay_out(source, work)
    bundle = work / "trained"
    if not bundle.exists():
        subprocess.run([*NEWKIND, "train", work / "base", "--out", bundle], check=True)
    command = [*NEWKIND, "eval", work / "set", "--model", stock.DEFAULT, "--model", bundle, "--precision", "auto"]
    command += ["--cache", work / "cache", "--json"]
    draws = [json.loads(subprocess.check_output([*command, "--seed", str(seed)])) for seed in range(_DRAWS)]
    untrained, trained = ([Measures(**draw["models"][index]["sessions"][-1]) for draw in draws] for index in (0, 1))
    record = json.loads((bundle / "training.json").read_text())
    return {
        "photos": record["trained_photos"] + record["held_out_photos"],
        "blend": record["blend"],
        "balanced": record["balanced"],
        "verdict": record["verdict"]["conclusion"],
        "untrained": Measures.mean(untrained).model_dump(),
        "trained": Measures.mean(trained).model_dump(),
        "gains": [after.AA - before.AA for before, after in zip(untrained, trained, strict=True)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    options = parser.parse_args()
    save("training_gain", {source.name: measure(source, options.work / source.name) for source in options.sets})


if __name__ == "__main__":
    main()
