"""Accuracy against speed for the stock extractors, on one core.

    python -m benchmarks.extractors DATA

DATA holds train/<class>/ and test/<class>/. Every extractor meets the same five-shot episodes, through the head that
serves. The first row is the default extractor in float32, and the others are compared with it photo by photo.
"""

import argparse
import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from rich.progress import track

from benchmarks.harness import save
from newkind.folders import Scan
from newkind.model.analysis import evaluation
from newkind.model.arrays import Floats, Indices
from newkind.model.extractor import stock
from newkind.model.extractor.extractor import Extractor
from newkind.model.head.evidence import Evidence
from newkind.model.imaging import decoding

SHOTS = 5


def sample(folder: Path, names: Sequence[str], most: int) -> tuple[list[Path], Indices]:
    found, draw = Scan().classes(folder), random.Random(0)
    chosen = [draw.sample(found[name], min(most, len(found[name]))) for name in names]
    return [path for paths in chosen for path in paths], np.repeat(range(len(names)), list(map(len, chosen)))


def embed(extractor: Extractor, paths: Sequence[Path]) -> tuple[Floats, float]:
    """The embeddings, and CPU milliseconds a photo: the lowest tenth, which other work on the machine moves least."""
    manifest = extractor.bundle.manifest
    embeddings, seconds = [], []
    for path in track(paths, f"{manifest.name} {extractor.variant}", transient=True):
        pixels = manifest.preprocessing.pixels(decoding.load(path.read_bytes(), path.name))
        start = time.thread_time()
        embeddings.append(extractor.embed(pixels[None]))
        seconds.append(time.thread_time() - start)
    return np.concatenate(embeddings), 1000 * float(np.quantile(seconds, 0.1))


def hits(
    embeddings: Floats, taught: Indices, asked: Indices, references: Floats, episodes: int
) -> NDArray[np.floating]:
    """For each test photo, the percentage of episodes that get it right. Its embeddings follow the training ones."""
    right = []
    for seed in range(episodes):
        order = np.random.default_rng(seed).permutation(len(taught))
        shots = np.concatenate([order[taught[order] == index][:SHOTS] for index in np.unique(taught)])
        evidence = Evidence.of(embeddings[shots], taught[shots], references)
        right.append(evaluation.scores(evidence, embeddings[len(taught) :]).argmax(1) == asked)
    return np.asarray(100 * np.mean(right, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--train", type=int, default=6, help="photos a class from which the shots are drawn")
    parser.add_argument("--test", type=int, default=20, help="most test photos a class")
    parser.add_argument("--episodes", type=int, default=20)
    arguments = parser.parse_args()

    names = [name for name, paths in Scan().classes(arguments.data / "test").items() if paths]
    shots, taught = sample(arguments.data / "train", names, arguments.train)
    queries, asked = sample(arguments.data / "test", names, arguments.test)
    rows: list[dict[str, Any]] = []
    for name, precision in [(stock.DEFAULT, "float32"), *((name, "auto") for name in stock.STOCK)]:
        extractor = Extractor(stock.prepare(name), device="cpu", precision=precision, threads=1)
        embeddings, milliseconds = embed(extractor, shots + queries)
        right = hits(embeddings, taught, asked, extractor.references, arguments.episodes)
        if not rows:
            plain_embeddings, plain_right = embeddings, right
        row = {
            "name": name,
            "variant": extractor.variant,
            "dimension": embeddings.shape[1],
            "milliseconds": milliseconds,
            "top1": right.mean(),
            "gain": (right - plain_right).mean(),
            "gain_standard_error": (right - plain_right).std() / np.sqrt(len(right)),
            "trial": extractor.verdict and extractor.verdict.model_dump(),
        }
        if rows and name == stock.DEFAULT:
            cosines = np.sum(embeddings * plain_embeddings, 1)
            row["cosine_to_float32"] = {"mean": float(cosines.mean()), "least": float(cosines.min())}
        rows.append(row)
    sizes = {"classes": len(names), "train": len(shots), "test": len(queries), "episodes": arguments.episodes}
    save("extractors", {"onnxruntime": onnxruntime.__version__, "data": arguments.data.name, **sizes, "rows": rows})


if __name__ == "__main__":
    main()
