"""Teaches on one of three replicas and at once classifies on another, counting stale answers."""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import redis

from benchmarks.harness import save
from tests.servers import Server, own_redis
from tests.tiny import photo, tiny_bundle

_DROP_EVERY = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1000)
    pairs, stale = parser.parse_args().pairs, 0
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        port, _ = stack.enter_context(own_redis(folder / "redis", "--appendonly", "yes", "--appendfsync", "always"))
        arguments = (
            "--model",
            tiny_bundle(folder / "tiny").folder,
            "--redis-url",
            f"redis://127.0.0.1:{port}",
            "--quiet",
        )
        clients = [stack.enter_context(Server(folder / str(n), *arguments)).client("shared") for n in range(3)]
        for n in range(pairs):
            if n % _DROP_EVERY == 0:
                redis.Redis(port=port).client_kill_filter(_type="normal")
            clients[n % 3].teach(str(n), [photo(n)])
            candidates = clients[(n + 1 + n // 3 % 2) % 3].classify(photo(n), top_k=20).candidates
            stale += not any(each.label == str(n) and each.similarity > 0.999 for each in candidates)
    save("replicas", {"replicas": 3, "pairs": pairs, "connections dropped": -(-pairs // _DROP_EVERY), "stale": stale})
    sys.exit(stale > 0)


if __name__ == "__main__":
    main()
