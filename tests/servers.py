"""Real servers in real processes, for tests and benchmarks."""

import os
import re
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import redis

from newkind import Client
from newkind.server.runtime.programs import REDIS

NEWKIND = [sys.executable, "-P", "-m", "newkind"]


def eventually(check: Callable[[], object], seconds: float = 90):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"{check} did not come true"
        time.sleep(0.05)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def newkind(*arguments, env=None, **options) -> subprocess.CompletedProcess:
    """Runs the command line to its end."""
    command, environment = [*NEWKIND, *map(str, arguments)], os.environ | (env or {})
    return subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=environment, stdin=subprocess.DEVNULL, **options
    )


class Server:
    """`newkind serve`, with its data and its output under `folder`. It picks a free port unless told one."""

    def __init__(self, folder: Path, *arguments, env=None, command=NEWKIND, patience=400, **options):
        self.data, self.work = folder / "data", folder / "work"
        self.work.mkdir(parents=True, exist_ok=True)
        self._out, self._err = folder / "stdout", folder / "stderr"
        words = [*command, "serve", "--port", "0", "--data-dir", self.data, *arguments]
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                list(map(str, words)), cwd=self.work, stdout=out, stderr=err, env=os.environ | (env or {}), **options
            )
        try:
            self.url = eventually(self._announced, patience)
        except BaseException:
            self.stop()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self) -> str:
        return self._out.read_text()

    @property
    def log(self) -> str:
        return self._err.read_text()

    def client(self, collection: str | None = None, **options) -> Client:
        """For a new collection, unless one is named."""
        return Client(self.url, collection=collection or f"test-{uuid.uuid4().hex[:8]}", **options)

    def is_ready(self) -> bool:
        try:
            return httpx.get(f"{self.url}/readyz", timeout=10).status_code == 200
        except httpx.TransportError:
            return False

    def metric(self, name: str) -> float:
        """`name` includes the labels, as /metrics writes them."""
        lines = httpx.get(f"{self.url}/metrics").text.splitlines()
        return sum(float(line.removeprefix(name)) for line in lines if line.startswith(f"{name} "))

    def processes(self, part: str = "") -> list[psutil.Process]:
        """Those that the server started: all, or its `redis`, `jvm`, `worker` or `api`."""
        marks = {
            "redis": "-server",
            "jvm": "ModelServer",
            "worker": "model_service_worker",
            "api": "api.app",
            "": "",
        }
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            try:
                line = child.cmdline()
                text = " ".join(line[:1] if part == "redis" else line)
                if marks[part] in text and child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
            except psutil.Error:
                continue
        return found

    def redis(self) -> redis.Redis:
        """The private Redis, as its owner can reach it."""
        return redis.Redis.from_url(self.processes("api")[0].environ()["NEWKIND_REDIS_URL"], protocol=2)

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(120)

    def _announced(self) -> str | None:
        assert self.process.poll() is None, self.log
        found = re.search(r"ready at (\S+)\n", self.output)
        return found and found[1]


@contextmanager
def own_redis(folder: Path, *options, port: int | None = None) -> Iterator[tuple[int, subprocess.Popen]]:
    """A Redis on loopback, as a user would bring: its port and its process."""
    port = port or free_port()
    folder.mkdir(parents=True, exist_ok=True)
    command = [REDIS.find(), *options, "--port", port, "--bind", "127.0.0.1", "--dir", folder]
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(listens)
        yield port, process
    finally:
        process.kill()
        process.wait()
