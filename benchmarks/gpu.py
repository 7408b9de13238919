"""newkind on a GPU: the extractor at each batch size, and the service beside hand-built ones on the same GPU."""

import argparse
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.harness import load, median_seconds, sample, save
from benchmarks.peers.launch import peer
from benchmarks.speed import CALLERS, Rows, medians, mosaics, teach, timed
from newkind.model.extractor import stock
from newkind.model.extractor.extractor import Extractor
from newkind.model.imaging import decoding
from tests.servers import Server

_BATCHES = (1, 8, 16, 32)
_MANY = 8


def extractors(shop: list[bytes], device: str) -> Rows:
    bundle = stock.prepare()
    pixels = np.stack([bundle.manifest.preprocessing.pixels(decoding.load(photo, "")) for photo in shop])
    exact = Extractor(bundle, device="cpu", precision="float32").embed(pixels)

    def row(extractor: Extractor) -> dict[str, float]:
        embeddings = extractor.embed(pixels)
        alone = np.concatenate([extractor.embed(photo[None]) for photo in pixels])
        return {
            "least cosine to float32 on the CPU": float(np.sum(embeddings * exact, 1).min()),
            "largest distance between alone and in a batch": float(np.linalg.norm(embeddings - alone, axis=1).max()),
        } | {f"{n}, ms": 1000 * median_seconds(lambda _, n=n: extractor.embed(pixels[:n]), 21) for n in _BATCHES}

    loaded = (Extractor(bundle, device=device, precision=precision) for precision in ("float32", "auto"))
    return {extractor.variant: row(extractor) for extractor in loaded}


def services(shop: list[bytes], device: str, rounds: int, seconds: float) -> Rows:
    """They take turns, as in `speed`."""
    large, urls = mosaics(shop), {}
    with ExitStack() as stack:
        for kind, batch in (("TorchServe", 8), ("FastAPI", 1)):
            url, _ = stack.enter_context(peer(kind, _MANY, batch, stock.DEFAULT, shop[0], device))
            urls[f"{kind} + torch: workers {_MANY}, batch {batch}"] = url
        for flags in ("", f"--workers {_MANY}", "--batch-size 1", "--device cpu"):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = stack.enter_context(Server(folder, *flags.split(), env={"NEWKIND_DEVICE": device}))
            for turn in range(10):
                teach(server.client("default"), shop, turn)
            urls[f"newkind {flags}".strip()] = f"{server.url}/v1/classify"
        for url in urls.values():
            load(url, shop, CALLERS, seconds)
        turns = [{name: timed(url, shop, large, seconds) for name, url in urls.items()} for _ in range(rounds)]
    return {name: medians(turns, name) for name in urls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with at least 100 JPEG photos")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    shop, device = sample(options.photos), options.device
    names = subprocess.check_output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], text=True)
    figures = {"gpus": names.splitlines(), "extractor": extractors(shop, device)}
    save("gpu", figures | {"services": services(shop, device, options.rounds, options.seconds)})


if __name__ == "__main__":
    main()
