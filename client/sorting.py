"""Copying a pile of photos into folders."""

import filecmp
import itertools
import os
import shutil
from pathlib import Path


def copy_into(folder: Path, photo: Path) -> Path:
    """Never overwrites: a name that another file has gets a number. A copy that is there already is not made again."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        target = folder / (photo.name if number == 1 else f"{photo.stem} ({number}){photo.suffix}")
        if _created(target, photo) or (target.is_file() and filecmp.cmp(photo, target, shallow=False)):
            break
    return target


def _created(target: Path, photo: Path) -> bool:
    try:
        target.touch(exist_ok=False)
    except FileExistsError:
        return False
    try:
        shutil.copyfile(photo, target)
        os.utime(target, ns=(photo.stat().st_atime_ns, photo.stat().st_mtime_ns))
    except BaseException:
        target.unlink()
        raise
    return True
