"""Child processes that come back when they die, and that never outlive their parent."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from newkind.paths import cache_dir
from newkind.server.logs import log

_PAUSE_SECONDS = 1


def lifeline(*command: str) -> subprocess.Popen[bytes]:
    """Runs `command` when this process ends, however it ends: the pipe closes even on SIGKILL."""
    script = 'trap "" HUP INT TERM; read -r _; "$@" 2>/dev/null'
    return subprocess.Popen(
        ["sh", "-c", script, "newkind-lifeline", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@dataclass
class Child:
    name: str
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    descriptors: Sequence[int] = ()
    grace_seconds: float = 10
    output: Path = Path(os.devnull)
    """Takes its standard output, where the JVM says why it cannot start."""

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        # In a session of its own, Ctrl-C reaches only the supervisor, which then stops its children in order.
        with self.output.open("wb") as output:
            self._process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env={**os.environ, "NEWKIND_CACHE_DIR": str(cache_dir()), **self.environment},  # It may be relative.
                stdin=subprocess.DEVNULL,
                stdout=output,
                pass_fds=self.descriptors,
                start_new_session=True,
            )
        self._lifeline = lifeline("kill", "-s", "KILL", "--", f"-{self._process.pid}")
        self._started = time.monotonic()

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    @property
    def last_words(self) -> str:
        return " ".join(self.output.read_text(errors="replace").splitlines()[-2:])

    def revive(self) -> None:
        if self.exit_status is not None and time.monotonic() - self._started > _PAUSE_SECONDS:
            log.warning("restarting", process=self.name, exit_status=self.exit_status, said=self.last_words)
            self.stop()
            self.start()

    def stop(self) -> None:
        self._process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(self.grace_seconds)
        self._lifeline.communicate()  # Kills whatever is left of the child's group, such as the JVM's workers.
        self._process.wait()
