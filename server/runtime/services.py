"""How the private Redis and the private TorchServe are started."""

from pathlib import Path

from newkind.handlers import process
from newkind.server.runtime import redis_files
from newkind.server.runtime.children import Child
from newkind.server.runtime.programs import JAVA
from newkind.settings import Settings

REDIS_SOCKET = "redis.sock"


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


def torchserve(settings: Settings, private: Path, gpus: int, shared: dict[str, str]) -> Child:
    command, environment = process.prepare(JAVA.find(), settings, private, gpus)
    return Child("TorchServe", command, private, environment | shared, grace_seconds=0)
