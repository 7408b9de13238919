"""`python -m newkind.training.stock NAME FOLDER`: makes the bundle of a stock extractor, with no need of torch."""

import argparse
import sys
from pathlib import Path

from newkind.errors import NewkindError
from newkind.model.extractor.stock import STOCK, build


def main() -> None:
    parser = argparse.ArgumentParser(description="Download a stock extractor and write it as a bundle.")
    parser.add_argument("name", choices=STOCK)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    try:
        build(arguments.name, arguments.folder.absolute())
    except (NewkindError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
