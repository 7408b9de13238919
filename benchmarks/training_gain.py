"""What default training gains over the untrained default extractor, on sets of class folders.

Of at most 60 seeded classes a set, half are base classes and share up to 2,000 photos. The others are taught from five
each, and all share up to 800 test photos. A set that has train/ and test/ keeps that split. The work folder keeps each
step, so a repeated command goes on from there.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.harness import save
from newkind.model.extractor import stock
from tests.servers import NEWKIND

_CLASSES, _PHOTOS, _TESTS, _SHOTS = 60, 2000, 800, 5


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
        taught = [photo for photo in photos if photo not in asked][: _PHOTOS // len(base) if folder in base else _SHOTS]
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
    scores = json.loads(subprocess.check_output([*command, "--cache", work / "cache", "--json"]))
    untrained, trained = (model["sessions"][-1] for model in scores["models"])
    record = json.loads((bundle / "training.json").read_text())
    verdict = record["verdict"]["conclusion"]
    photos = record["trained_photos"] + record["held_out_photos"]
    return {"photos": photos, "blend": record["blend"], "verdict": verdict, "untrained": untrained, "trained": trained}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    options = parser.parse_args()
    save("training_gain", {source.name: measure(source, options.work / source.name) for source in options.sets})


if __name__ == "__main__":
    main()
