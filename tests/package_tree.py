"""Links the packages into .typing/newkind as they lie once installed, which is how mypy and import-linter read them."""

import shutil
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    tree = ROOT / ".typing" / "newkind"
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    for source in [*(ROOT / folders.pop("newkind")).iterdir(), *(ROOT / folder for folder in folders.values())]:
        (tree / source.name).symlink_to(source)
