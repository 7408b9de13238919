"""`newkind serve`: starts Redis, TorchServe and the API, keeps them running, and stops them in order."""

import fcntl
import os
import resource
import secrets
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from newkind import limits, paths
from newkind.core.keys import KeyRing
from newkind.errors import CannotStart, Unavailable
from newkind.handlers import payload_files, process
from newkind.model.extractor.bundle_store import BundleStore
from newkind.schemas import Failure, NewKey
from newkind.server import logs
from newkind.server.runtime import preparation, services
from newkind.server.runtime.children import Child, lifeline
from newkind.settings import Settings
from newkind.store.redis.database import Database
from newkind.store.redis.store import RedisStore

_START_SECONDS = 300
_LOCK_SECONDS = 3
_COMPACT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Running:
    url: str
    extractor: str
    """What answers, and on which device, in words."""
    children: list[Child]
    private_redis: Database | None


def serve(settings: Settings) -> None:
    """Returns after Ctrl-C, SIGTERM or the loss of the terminal."""
    logs.configure(quiet=settings.quiet)

    def interrupt(*_: object) -> None:
        # A second signal must not break off the orderly stop.
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
    for number in numbers:
        signal.signal(number, interrupt)
    with suppress(KeyboardInterrupt), started(settings) as running:
        print(f"Extractor: {running.extractor}\nnewkind is ready at {running.url}", flush=True)
        compacted = None
        while True:
            for child in running.children:
                child.revive()
            if running.private_redis and (compacted is None or time.monotonic() - compacted > _COMPACT_SECONDS):
                compacted = time.monotonic()
                with suppress(Unavailable):
                    running.private_redis.compact()
            time.sleep(0.1)


@contextmanager
def started(settings: Settings) -> Iterator[Running]:
    """A whole server that can classify."""
    _allow_many_open_files()
    with ExitStack() as stack:
        children: list[Child] = []

        def launch(child: Child) -> None:
            child.start()
            stack.callback(child.stop)
            children.append(child)

        listener = stack.enter_context(_bind(settings.host, settings.port))
        data = (settings.data_dir or paths.data_dir()).absolute()
        lock = stack.enter_context(_claim(data, exclusive=not settings.redis_url))
        private = stack.enter_context(_private_folder())
        if not settings.redis_url:
            launch(services.redis(data / "redis", private, lock))
        redis_url = settings.redis_url or f"unix://{private / services.REDIS_SOCKET}"
        store = RedisStore(redis_url)
        database, keys = store.database, KeyRing(store)
        if children:
            _await(children, database.check, f" Its log is {data / 'redis' / 'redis.log'}.")
        preparation.check_redis(database)

        bundle_dir = (settings.bundle_dir or data / "bundles").absolute()
        extractor = preparation.prepare(settings, BundleStore([bundle_dir]), store)
        resolved = settings.model_copy(update={"redis_url": redis_url, "bundle_dir": bundle_dir, **extractor.settings})
        if settings.torchserve_key_file:
            resolved = resolved.model_copy(update={"torchserve_key_file": settings.torchserve_key_file.absolute()})
        shared = {payload_files.VARIABLE: ""}
        if settings.engine == "torchserve" and not settings.torchserve_url:
            connection = {"torchserve_url": f"unix:{private / process.SOCKET}"}
            connection |= {"worker_secret": secrets.token_hex(32)}
            resolved = resolved.model_copy(update=connection | {"torchserve_key_file": private / process.KEY_FILE})
            shared[payload_files.VARIABLE] = tempfile.mkdtemp(prefix="payloads-", dir=private)
            launch(services.torchserve(resolved, private, extractor.gpus, shared))

        listener.listen(2048)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it; it saves 40 ms.
        command = [sys.executable, "-P", "-m", "newkind.server.api.app", str(listener.fileno())]
        environment = resolved.environment() | shared
        launch(Child("The API", command, private, environment, [listener.fileno()], limits.STOP_SECONDS + 5))
        stack.callback(listener.close)  # First, so that callers are refused during the stop instead of left waiting.
        url = _url(listener)
        with httpx.Client(base_url=url, trust_env=False, timeout=3) as http:
            _await(children, lambda: _require_ready(http))
        if settings.needs_keys and not settings.admin_key and not _has_admin(keys):
            key = keys.create(NewKey(name="first", role="admin")).key
            print(f"This server needs keys. Its admin key, shown only this once: {key}", flush=True)
        yield Running(url, extractor.description, children, None if settings.redis_url else database)


def _has_admin(keys: KeyRing) -> bool:
    return any(key.role == "admin" and key.collections is None for key in keys.listed())


def _allow_many_open_files() -> None:
    """Each connection is an open file, and so is each large upload that waits."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10240 if hard < 0 else min(hard, 65536)), hard))


def _bind(host: str, port: int) -> socket.socket:
    """Held here, so that the port stays taken, and callers wait, while the API restarts."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise CannotStart(f"Cannot listen on {host} port {port} ({why}). Choose another --port or --host.") from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _claim(data: Path, *, exclusive: bool) -> Iterator[int]:
    """Servers with a Redis of their own may share a data folder, which then holds only bundles."""
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (data / "lock").open("a")
    except OSError as error:
        raise CannotStart(f"Cannot use the data folder {data} ({error.strerror}). Choose another --data-dir.") from None
    with file:
        deadline = time.monotonic() + _LOCK_SECONDS  # The children of a killed server take a moment to go.
        while exclusive:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise CannotStart(
                        f"The data folder {data} is in use by another newkind. Stop that, or choose another --data-dir."
                    ) from None
                time.sleep(0.1)
        yield file.fileno()


@contextmanager
def _private_folder() -> Iterator[Path]:
    """For sockets and payload files. Only its owner can enter it, and its path is short enough for a socket's."""
    folder = tempfile.mkdtemp(prefix="newkind-", dir=None if len(tempfile.gettempdir()) < 60 else "/tmp")
    cleaner = lifeline("rm", "-rf", folder)
    handle = os.open(folder, os.O_RDONLY)
    fcntl.flock(handle, fcntl.LOCK_SH)  # systemd's cleaning of old temporary files leaves a locked folder alone.
    try:
        yield Path(folder)
    finally:
        os.close(handle)
        cleaner.communicate()


def _require_ready(http: httpx.Client) -> None:
    try:
        response = http.get("/readyz")
    except httpx.TransportError:
        raise Unavailable("The API does not answer.") from None
    if response.status_code != 200:
        raise Unavailable(Failure.model_validate_json(response.content).error.message)


def _await(children: list[Child], check: Callable[[], None], hint: str = " Its last words are above.") -> None:
    deadline = time.monotonic() + _START_SECONDS
    while True:
        for child in children:
            if child.exit_status is not None:
                raise CannotStart(f"{child.name} stopped while starting, with status {child.exit_status}.{hint}")
        try:
            return check()
        except Unavailable as error:
            if time.monotonic() > deadline:
                raise CannotStart(f"The server did not become ready: {error.message}") from None
            time.sleep(0.05)
