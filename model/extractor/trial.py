"""Loading an extractor once before any worker does, which builds and checks its fast graph for all of them.

It happens in a process of its own, so that the supervisor does not keep the memory.
"""

import os
import subprocess
import sys
from pathlib import Path

from newkind.errors import BadBundle, CannotStart, NewkindError
from newkind.model.bundle import Bundle
from newkind.settings import Settings

_NOT_THE_BUNDLES_FAULT = 3


def run(bundle: Bundle, settings: Settings) -> tuple[str, str]:
    """The execution provider and the variant that are really in use."""
    command = [sys.executable, "-P", "-m", __name__, str(bundle.folder)]
    done = subprocess.run(command, env=os.environ | settings.environment(), stdout=subprocess.PIPE, text=True)
    last = done.stdout.strip().rpartition("\n")[2]
    if done.returncode:
        # A graph can also crash the runtime outright.
        kind = CannotStart if done.returncode == _NOT_THE_BUNDLES_FAULT else BadBundle
        raise kind(last or f"Loading the extractor ended with status {done.returncode}.")
    provider, _, variant = last.partition(" ")
    return provider, variant


def _main() -> None:
    from newkind.model.extractor.extractor import Extractor

    settings = Settings.from_environment()
    try:
        bundle = Bundle.open(Path(sys.argv[1]))
        extractor = Extractor(bundle, device=settings.device, precision=settings.precision, threads=settings.threads)
        extractor.references  # noqa: B018 - cached on disk for the workers
    except (NewkindError, OSError) as error:
        print(" ".join(str(error).split()))
        sys.exit(1 if isinstance(error, BadBundle) else _NOT_THE_BUNDLES_FAULT)
    except KeyboardInterrupt:
        sys.exit(_NOT_THE_BUNDLES_FAULT)
    print(extractor.provider, extractor.variant)


if __name__ == "__main__":
    _main()
