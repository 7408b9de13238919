"""Two runs that must lose nothing: processes are killed during teaching, and long operations run under traffic."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks import mixed
from benchmarks.harness import save
from tests.servers import Server, eventually, free_port
from tests.tiny import tiny_bundle
from tests.traffic import UNHARMED, Traffic

PARTS = ("redis", "worker", "api", "redis", "jvm", "worker", "redis", "api", "redis", "everything")


def killing(kills: int) -> bool:
    """Whether all was well."""
    rng, killed = random.Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        arguments = ("--model", tiny_bundle(folder / "tiny").folder, "--port", free_port(), "--quiet")
        server = Server(folder, *arguments)
        try:
            with Traffic(server.client("faults", retries=0)) as traffic:
                for turn in range(kills):
                    traffic.await_writes()
                    time.sleep(rng.uniform(0, 0.1))
                    part = PARTS[turn % len(PARTS)]
                    if part == "everything":
                        server.process.kill()
                        server = Server(folder, *arguments)
                    else:
                        victim = rng.choice(eventually(lambda server=server, part=part: server.processes(part)))
                        victim.kill()
                    killed[part] += 1
                traffic.await_writes()
            eventually(server.is_ready)
            audit = traffic.audit()
        finally:
            server.stop()
    acknowledged = sum(map(len, traffic.acknowledged.values()))
    save("faults", {"kills": killed, "acknowledged examples": acknowledged, "requests": traffic.outcomes, **audit})
    return audit == UNHARMED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["kills", "mixed"])
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    runs = {"kills": lambda: killing(options.kills), "mixed": mixed.run}
    sys.exit(sum(not run() for name, run in runs.items() if options.only in (None, name)))


if __name__ == "__main__":
    main()
