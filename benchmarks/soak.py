"""Classifies photos of mixed sizes and formats for a long time, and records the memory of all processes."""

import argparse
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import family, megabytes, save
from tests.servers import Server
from tests.tiny import encoded, photos, picture, tiny_bundle

_KINDS = [((348, 348), "JPEG", 70), ((640, 480), "PNG", 8), ((800, 600), "WEBP", 8), ((1920, 1080), "JPEG", 10)]
_KINDS += [((4000, 3000), "JPEG", 3), ((1024, 768), "AVIF", 0.5), ((2400, 1600), "TIFF", 0.5)]
_READINGS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=20_000)
    parser.add_argument("--model", help="a bundle or a stock name; by default a tiny extractor, which is far quicker")
    options, rng = parser.parse_args(), random.Random(0)
    variants = [
        (encoded(picture(1, n).resize((width + 7 * n, height - 5 * n)), kind), share)
        for (width, height), kind, share in _KINDS
        for n in range(6)
    ]
    files, shares = zip(*variants, strict=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(3) as pool,
        Server(
            Path(scratch), "--model", options.model or tiny_bundle(Path(scratch, "tiny")).folder, "--quiet"
        ) as server,
    ):
        client, readings, step = server.client(), {}, options.photos // _READINGS
        client.teach("a", photos(1))
        for done in range(step, options.photos + 1, step):
            batches = [rng.choices(files, shares, k=4) for _ in range(step // 4)]
            assert not any(isinstance(r, Exception) for batch in pool.map(client.classify_many, batches) for r in batch)
            readings[done] = megabytes(family(server.process.pid))
    save("soak", {"extractor": options.model or "tiny", "megabytes after photos": readings})


if __name__ == "__main__":
    main()
