"""How time and memory grow with classes and collections, with the default extractor and synthetic embeddings."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import family, median_seconds, megabytes, save
from newkind.model import stock
from newkind.store import archive, vectors
from tests.servers import Server


def synthetic(path: Path, classes: int, examples: int) -> Path:
    bundle, rng = stock.prepare(), np.random.default_rng(0)
    dimension = bundle.manifest.dimension
    listed = [archive.ArchivedClass(label=f"class {n}") for n in range(classes)]

    def drawn() -> Iterator[archive.ArchivedExample]:
        for entry in listed:
            rows = rng.standard_normal(dimension, np.float32) + 0.6 * rng.standard_normal(
                (examples, dimension), np.float32
            )
            for row in rows / np.linalg.norm(rows, axis=1, keepdims=True):
                yield archive.ArchivedExample(rng.bytes(16).hex(), entry.id, "", None, vectors.pack(row), None)

    archive.write(path, archive.Header(extractor=bundle.identity, dimension=dimension), listed, drawn())
    return path


def measure(folder: Path, photos: list[bytes], classes: int, examples: int) -> dict[str, float]:
    """The server is started a second time on the filled data, and timed until its first answer."""
    with Server(folder, "--quiet") as server:
        server.client("default", timeout=3000).import_(synthetic(folder / "fill.zip", classes, examples))
    start = time.perf_counter()
    with Server(folder, "--quiet") as server:
        client = server.client("default")
        client.classify(photos[0])
        first = time.perf_counter() - start
        for photo in photos[:4]:  # Until every worker has the collection.
            client.classify(photo)
        while server.redis().info("persistence")["aof_rewrite_in_progress"]:
            time.sleep(0.1)

        def teach(turn: int) -> None:
            client.teach(f"new {turn}", photos[6 * turn : 6 * turn + 5])
            client.classify(photos[6 * turn + 5])

        return {
            "start to first answer, s": first,
            "classify, ms": 1000 * median_seconds(lambda turn: client.classify(photos[turn]), 40),
            "teach and classify, ms": 1000 * median_seconds(teach, 7),
            "memory of Redis, MB": megabytes(server.processes("redis")),
            "memory of all, MB": megabytes(family(server.process.pid)),
        }


def many_collections(folder: Path, photos: list[bytes], count: int) -> dict[int, dict[str, float]]:
    """Each collection is asked once, so a worker that kept them all would grow without end."""
    readings = {}
    with Server(folder, "--quiet") as server:
        small = synthetic(folder / "small.zip", 10, 20)
        for n in range(1, count + 1):
            with server.client(f"c{n}") as client:
                client.import_(small)
                client.classify(photos[0])
                if n in (1, 100, count):
                    readings[n] = {
                        "classify, ms": 1000 * median_seconds(lambda turn: client.classify(photos[turn]), 20),
                        "memory of the workers, MB": megabytes(server.processes("worker")),
                        "memory of Redis, MB": megabytes(server.processes("redis")),
                    }
    return readings


def bytes_an_example(folder: Path, photos: list[bytes]) -> float:
    with Server(folder, "--quiet") as server:
        client = server.client()
        client.teach("a", photos[:1])
        before = server.redis().info("memory")["used_memory_dataset"]
        added = client.teach("a", photos).added
        return float((server.redis().info("memory")["used_memory_dataset"] - before) / added)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with at least 100 JPEG photos")
    paths = sorted(parser.parse_args().photos.rglob("*.jpg"))
    photos = [path.read_bytes() for path in paths[:: len(paths) // 100][:100]]
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {
            f"{c} × {e}": measure(Path(scratch, str(c)), photos, c, e)
            for c, e in [(10, 20), (10_000, 20), (100_000, 2)]
        }
        small, *larger = sizes
        ratios = {size: {name: value / sizes[small][name] for name, value in sizes[size].items()} for size in larger}
        figures = {"classes × examples": sizes, f"against {small}": ratios}
        figures["collections"] = many_collections(Path(scratch, "many"), photos, 1000)
        save("scale", figures | {"Redis bytes an example": bytes_an_example(Path(scratch, "bytes"), photos)})


if __name__ == "__main__":
    main()
