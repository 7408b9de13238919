"""`python -m newkind.training.stock NAME FOLDER`: makes the bundle of a stock extractor.

It runs as a process of its own so that the server never holds torch.
"""

import argparse
import logging
import shutil
import sys
from pathlib import Path

from filelock import FileLock

from newkind.errors import InvalidInput, NewkindError
from newkind.model.bundle import Bundle
from newkind.model.extractor.stock import STOCK
from newkind.training import backbones
from newkind.training.export import export


def build(name: str, folder: Path) -> Bundle:
    """`folder` appears whole or not at all. One that is already this bundle is kept."""
    backbone = backbones.load(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    partial = folder.with_name(f".{folder.name}.partial")
    with FileLock(partial.with_suffix(".lock")):
        if folder.exists() and any(folder.iterdir()):
            if Bundle.open(folder).verify().identity != backbone.manifest().identity:
                raise InvalidInput(f"{folder} holds another extractor. Give a new or empty folder.")
        else:
            shutil.rmtree(partial, ignore_errors=True)
            Bundle.seal(partial, export(backbone, partial))
            partial.replace(folder)
    return Bundle.open(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Download a stock extractor and export it as a bundle.")
    parser.add_argument("name", choices=STOCK)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    try:
        build(arguments.name, arguments.folder.absolute())
    except (NewkindError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
