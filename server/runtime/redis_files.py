"""Making sure that the private Redis can open its files, whichever Redis wrote them and however it stopped."""

import datetime
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from newkind.errors import CannotStart
from newkind.limits import MB
from newkind.server.runtime.programs import REDIS, VALKEY

_FOLDER = "appendonlydir"


def reader(data: Path) -> str:
    """A Redis that can read the folder.

    Only a snapshot, as 0.1.0 kept, needs a particular one. It is rewritten as plain commands once the server runs.
    """
    snapshot = next((path for path in _listed(data) if path.suffix == ".rdb" and path.exists()), None)
    if snapshot is None:
        return REDIS.find()
    with snapshot.open("rb") as file:
        kind = file.read(9).decode(errors="replace")
    advice = f"Redis's snapshot {snapshot} ({kind}) is damaged, or newer than any Redis at hand."
    try:
        for program in _candidates(kind):
            # Under this name, the server's program only checks the file.
            name = Path(program).name.replace("server", "check-rdb")
            if not subprocess.run([name, snapshot], executable=program, capture_output=True).returncode:
                return program
    except CannotStart as error:
        advice += f" {error.message}"
    raise CannotStart(f"{advice} Start once with the Redis that wrote it on PATH, or restore a backup.")


def mend_tail(data: Path) -> None:
    """After a power cut the log can end in zeros, where a write that was never acknowledged should have gone."""
    for log in [path for path in _listed(data) if path.name.endswith(".incr.aof") and path.exists()][-1:]:
        size, end = log.stat().st_size, _end_of_data(log)
        if end < size:
            copy = shutil.copyfile(log, data / f"{log.name}.{datetime.datetime.now():%Y%m%d-%H%M%S}.cut")
            with log.open("r+b") as file:
                file.truncate(end)
            print(
                f"Cut {size - end:,} zero bytes off Redis's log, as a power cut leaves them. The log as it was is "
                f"{copy}; delete that once you have seen that all is there.",
                file=sys.stderr,
                flush=True,
            )


def _candidates(kind: str) -> Iterator[str]:
    if kind.startswith("VALKEY"):
        yield from VALKEY.every()
    else:
        yield from REDIS.every()
        yield REDIS.installed(f"redis-server-for-{kind[5:] if kind[5:].isdecimal() else 'unknown'}")


def _listed(data: Path) -> list[Path]:
    """The files that Redis will load, in order. Each line of its manifest is `file NAME seq N type b|i|h`."""
    manifest = data / _FOLDER / "appendonly.aof.manifest"
    lines = [line.split() for line in manifest.read_text().splitlines()] if manifest.exists() else []
    return [data / _FOLDER / words[1] for words in lines if words[5:6] in (["b"], ["i"])]


def _end_of_data(path: Path) -> int:
    """A whole command ends with a line break, so no zero at the end belongs to one."""
    with path.open("rb") as file:
        end = file.seek(0, 2)
        while end:
            start = file.seek(max(0, end - MB))
            if kept := len(file.read(end - start).rstrip(b"\0")):
                return start + kept
            end = start
    return 0
