"""Redis and Java: from PATH where a fit one is there, and otherwise conda-forge's build in the cache."""

import asyncio
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from filelock import FileLock

from newkind.errors import CannotStart
from newkind.paths import cache_dir


@dataclass(frozen=True)
class Program:
    commands: tuple[str, ...]
    version_flag: str
    version_pattern: str
    versions: range
    package: str
    installed_at: str

    def find(self) -> str:
        return next(self.every())

    def every(self) -> Iterator[str]:
        """Those on PATH, and then conda-forge's, which is installed only when it is reached."""
        yield from filter(self._fits, filter(None, map(shutil.which, self.commands)))
        yield self.installed(self.commands[0])

    def installed(self, folder: str) -> str:
        prefix = cache_dir() / "programs" / folder
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(prefix.with_suffix(".lock")):
            if not (prefix / "complete").exists():
                print(f"Installing {self.package} from conda-forge into {prefix}", file=sys.stderr, flush=True)
                shutil.rmtree(prefix, ignore_errors=True)
                try:
                    asyncio.run(_install(self.package, str(prefix)))
                except Exception as error:  # rattler has no exception tree.
                    raise CannotStart(
                        f"{self.package} could not be installed ({str(error).splitlines()[0]}). "
                        f"Check the network, or put {self.commands[0]} on PATH."
                    ) from None
                (prefix / "complete").touch()
        return str(prefix / self.installed_at)

    def _fits(self, command: str) -> bool:
        output = subprocess.run([command, self.version_flag], capture_output=True, text=True, errors="replace")
        version = re.search(self.version_pattern, output.stdout + output.stderr)
        return version is not None and int(version[1]) in self.versions


REDIS = Program(
    ("redis-server", "valkey-server"), "--version", r"v=(\d+)", range(7, 100), "redis-server>=7", "bin/redis-server"
)
VALKEY = Program(("valkey-server",), "--version", r"v=(\d+)", range(7, 100), "valkey-server", "bin/valkey-server")
JAVA = Program(("java",), "-version", r'version "(\d+)', range(17, 26), "openjdk>=17,<26", "lib/jvm/bin/java")


async def _install(package: str, prefix: str) -> None:
    import rattler

    downloads = cache_dir() / "programs" / "downloads"
    records = await rattler.solve(
        ["conda-forge"], [package], rattler.Gateway(downloads), virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, downloads, show_progress=sys.stderr.isatty())
