"""How the private Redis, the private TorchServe and the API are started."""

import secrets
import socket
import sys
from pathlib import Path

from newkind import limits
from newkind.handlers import payload_files, process
from newkind.server.runtime import redis_files
from newkind.server.runtime.children import Child
from newkind.server.runtime.programs import JAVA
from newkind.settings import Settings

REDIS_SOCKET = "redis.sock"
_PAYLOADS = "payloads"


def redis(data: Path, private: Path, lock: int) -> Child:
    """It inherits the data folder's `lock`, so no second Redis can open the files while this one lives."""
    data.mkdir(mode=0o700, exist_ok=True)
    options = {"port": "0", "unixsocket": str(private / REDIS_SOCKET), "unixsocketperm": "600", "save": ""}
    options |= {"appendonly": "yes", "appendfsync": "always", "logfile": "redis.log", "loglevel": "warning"}
    options |= {"slowlog-max-len": "0"}  # It would keep pieces of deleted photos.
    options |= {
        "aof-use-rdb-preamble": "no"
    }  # Any Redis or Valkey reads plain commands, but not each other's snapshots.
    redis_files.mend_tail(data)
    words = [word for name, value in options.items() for word in (f"--{name}", value)]
    return Child("Redis", [redis_files.reader(data), *words], data, descriptors=[lock], grace_seconds=60)


def behind_torchserve(settings: Settings, private: Path) -> Settings:
    """What the private TorchServe and the API before it must agree on."""
    url, key_file = f"unix:{private / process.SOCKET}", private / process.KEY_FILE
    return settings.model_copy(
        update={"torchserve_url": url, "torchserve_key_file": key_file, "worker_secret": secrets.token_hex(32)}
    )


def torchserve(settings: Settings, private: Path, gpus: int) -> Child:
    command, environment = process.prepare(JAVA.find(), settings, private, gpus)
    (private / _PAYLOADS).mkdir()
    environment[payload_files.VARIABLE] = str(private / _PAYLOADS)
    return Child("TorchServe", command, private, environment, grace_seconds=0, output=private / "jvm.out")


def api(settings: Settings, private: Path, listener: socket.socket, *, payloads: bool) -> Child:
    command = [sys.executable, "-P", "-m", "newkind.server.api.app", str(listener.fileno())]
    environment = settings.environment() | {payload_files.VARIABLE: str(private / _PAYLOADS) if payloads else ""}
    return Child("The API", command, private, environment, [listener.fileno()], limits.STOP_SECONDS + 5)
