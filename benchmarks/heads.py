"""Compare the head with the usual ones, on the same embeddings.

    python benchmarks/heads.py data/grocery data/cifar-100 ... --out benchmarks/results/heads.json

Each folder holds train/<class>/ and test/<class>/. Test photos of the other folders serve as unrelated photos.
"""

import argparse
import hashlib
import json
import platform
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table
from sklearn.linear_model import LogisticRegression

from newkind.folders import Scan
from newkind.model.analysis import evaluation
from newkind.model.arrays import Flags, Floats, Indices, unit
from newkind.model.bundle import Bundle
from newkind.model.extractor import stock
from newkind.model.extractor.extractor import Extractor
from newkind.model.head.evidence import SAMPLE, Evidence
from newkind.model.head.head import Head
from newkind.model.imaging import decoding
from newkind.paths import cache_dir

Protocol = Literal["five-shot", "incremental", "open-set"]
Figures = dict[str, float]

SHOTS = 5
TAUGHT_SHARE = 0.7
UNRELATED_A_SET = 100
ANSWER_RATE, STRICTER_RATES = 0.95, (0.9, 0.8)
TEEN_KEPT, TEEN_SHARPNESS = 0.8, 16
LOGISTIC_C = 100
CLASS_COUNTS = (10, 100, 1_000, 10_000, 100_000)


@dataclass(frozen=True)
class Photos:
    embeddings: Floats
    labels: list[str]
    digests: list[str]

    @classmethod
    def load(cls, folder: Path, extractor: Extractor) -> "Photos":
        """Embeds a folder of classes once for each extractor."""
        files = [(label, path) for label, paths in Scan().classes(folder).items() for path in paths]
        digests = [decoding.digest(path.read_bytes()) for _, path in files]
        key = hashlib.sha256(" ".join([extractor.bundle.identity, extractor.variant, *digests]).encode()).hexdigest()
        cache = cache_dir() / "benchmarks" / f"{key[:24]}.npy"
        if not cache.exists():
            frame = extractor.bundle.manifest.preprocessing.pixels
            rows = [
                extractor.embed(frame(decoding.load(path.read_bytes(), str(path)))[None])
                for _, path in track(files, f"Embedding {folder}", console=Console(stderr=True))
            ]
            cache.parent.mkdir(parents=True, exist_ok=True)
            np.save(cache, np.concatenate(rows))
        return cls(np.load(cache), [label for label, _ in files], digests)


@dataclass(frozen=True)
class Episode:
    """What is taught, in hash order, and what is asked."""

    examples: Floats
    classes: Indices
    base: Flags
    evidence: Evidence
    queries: Floats
    truth: Indices
    lookalikes: Floats

    @classmethod
    def draw(cls, train: Photos, test: Photos, extractor: Extractor, protocol: Protocol, seed: int) -> "Episode":
        draws = random.Random(seed)
        labels = sorted(set(train.labels))
        draws.shuffle(labels)
        if protocol == "open-set":
            del labels[int(len(labels) * TAUGHT_SHARE) :]
        base = np.arange(len(labels)) < ((len(labels) + 1) // 2 if protocol == "incremental" else 0)
        rows: list[int] = []
        for label, whole in zip(labels, base, strict=True):
            own = [row for row, other in enumerate(train.labels) if other == label]
            rows += own if whole else draws.sample(own, SHOTS)
        rows.sort(key=train.digests.__getitem__)

        index = {label: number for number, label in enumerate(labels)}
        examples, classes = train.embeddings[rows], np.array([index[train.labels[row]] for row in rows])
        trained = np.array([train.digests[row] in extractor.bundle.trained_on for row in rows])
        evidence = Evidence.of(examples, classes, extractor.references, trained)
        truth = np.array([index.get(label, -1) for label in test.labels])
        known = truth >= 0
        return cls(examples, classes, base, evidence, test.embeddings[known], truth[known], test.embeddings[~known])


def plain_prototypes(episode: Episode) -> Indices:
    return np.argmax(evaluation.scores(episode.evidence, episode.queries, plain=True), 1)


def nearest_example(episode: Episode) -> Indices:
    return episode.classes[np.argmax(episode.queries @ episode.examples.T, 1)]


def teen(episode: Episode) -> Indices:
    """Wang et al., NeurIPS 2023: each novel prototype moves toward the base prototypes that resemble it."""
    prototypes, base = unit(episode.evidence.means), episode.base
    if base.any():
        weights = np.exp(TEEN_SHARPNESS * prototypes[~base] @ prototypes[base].T)
        pull = weights @ prototypes[base] / weights.sum(1, keepdims=True)
        prototypes[~base] = TEEN_KEPT * prototypes[~base] + (1 - TEEN_KEPT) * pull
    return np.argmax(episode.queries @ unit(prototypes).T, 1)


def logistic_regression(episode: Episode) -> Indices:
    model = LogisticRegression(C=LOGISTIC_C, class_weight="balanced", max_iter=1000)
    return np.asarray(model.fit(episode.examples, episode.classes).predict(episode.queries))


def newkind(episode: Episode) -> Indices:
    return np.argmax(evaluation.scores(episode.evidence, episode.queries), 1)


HEADS: dict[str, Callable[[Episode], Indices]] = {
    "plain prototypes": plain_prototypes,
    "nearest example": nearest_example,
    "TEEN": teen,
    "logistic regression": logistic_regression,
    "newkind": newkind,
}


def accuracy(episode: Episode, predicted: Indices) -> Figures:
    hits = predicted == episode.truth
    novel = {"novel": 100 * hits[~episode.base[episode.truth]].mean()} if episode.base.any() else {}
    return {"top1": 100 * hits.mean(), **novel}


def calibration_error(confidences: Floats, hits: Flags) -> float:
    """The gap between confidence and accuracy, averaged over ten bins by their size."""
    gaps = np.bincount(np.minimum(confidences * 10, 9).astype(int), confidences - hits)
    return float(np.abs(gaps).sum() / len(hits))


def honesty(episode: Episode, unrelated: Sequence[Floats], rate: float) -> Figures:
    head = Head.fit(episode.evidence)
    answers = [head.answer(query, top_k=1, answer_rate=rate) for query in episode.queries]
    hits = np.array([answer.classes[0] for answer in answers]) == episode.truth
    figures = {
        "answered": 100 * float(np.mean([answer.known for answer in answers])),
        "calibration error": 100 * calibration_error(np.array([answer.confidences[0] for answer in answers]), hits),
    }
    for name, photos in (("unrelated refused", unrelated), ("lookalikes refused", episode.lookalikes)):
        if len(photos):
            known = [head.answer(photo, top_k=1, answer_rate=rate).known for photo in photos]
            figures[name] = 100 * (1 - float(np.mean(known)))
    return figures


def compare(episodes: Sequence[Episode], unrelated: Sequence[Floats]) -> dict[str, Figures]:
    """Each head's figures in percent, averaged over the episodes."""

    def averaged(runs: list[Figures]) -> Figures:
        return {name: round(float(np.mean([run[name] for run in runs])), 1) for name in runs[0]}

    figures = {name: averaged([accuracy(each, head(each)) for each in episodes]) for name, head in HEADS.items()}
    figures["newkind"] |= averaged([honesty(episode, unrelated, ANSWER_RATE) for episode in episodes])
    if len(episodes[0].lookalikes):
        for rate in STRICTER_RATES:
            figures[f"newkind, answer rate {rate}"] = averaged([honesty(each, unrelated, rate) for each in episodes])
    return figures


def speed(classes: int, references: Floats) -> Figures:
    """The least processor time of a few fits and answers, on synthetic classes of 20 examples."""
    draws, dimension = np.random.default_rng(0), references.shape[1]
    centres = unit(draws.standard_normal((classes, dimension), np.float32))
    owners = draws.permutation(classes * 20)[:SAMPLE] % classes
    sample = unit(centres[owners] + 0.6 * unit(draws.standard_normal((len(owners), dimension), np.float32)))
    counts, trained = np.full(classes, 20), np.zeros(len(owners), bool)
    evidence = Evidence(0.86 * centres, counts, sample, owners, trained, sample[:0], references)
    head = Head.fit(evidence)

    def milliseconds(work: Callable[[], object], repeats: int) -> float:
        spent = []
        for _ in range(repeats):
            start = time.process_time()
            work()
            spent.append(time.process_time() - start)
        return round(1000 * min(spent), 2)

    return {
        "fit ms": milliseconds(lambda: Head.fit(evidence), 3),
        "answer ms": milliseconds(lambda: head.answer(centres[0], top_k=3), 20),
    }


def show(title: str, rows: dict[str, Figures]) -> None:
    columns = list(dict.fromkeys(name for figures in rows.values() for name in figures))
    table = Table("", *columns, title=title)
    for name, figures in rows.items():
        table.add_row(name, *(str(figures.get(column, "")) for column in columns))
    Console().print(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", type=Path, help="a bundle, in place of the default extractor")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, help="for the extractor")
    parser.add_argument("--out", type=Path, help="a JSON file to write")
    options = parser.parse_args()

    extractor = Extractor(Bundle.open(options.model) if options.model else stock.prepare(), threads=options.threads)
    sets = {
        folder.resolve().name: (Photos.load(folder / "train", extractor), Photos.load(folder / "test", extractor))
        for folder in options.folders
    }
    results: dict[str, dict[str, object]] = {}
    protocols: tuple[Protocol, ...] = ("five-shot", "incremental", "open-set")
    for name, (train, test) in sets.items():
        others = [photos.embeddings for other, (_, photos) in sets.items() if other != name]
        unrelated = [row for rows in others for row in np.random.default_rng(0).permutation(rows)[:UNRELATED_A_SET]]
        results[name] = {"classes": len(set(train.labels)), "train": len(train.labels), "test": len(test.labels)}
        for protocol in protocols:
            episodes = [Episode.draw(train, test, extractor, protocol, seed) for seed in options.seeds]
            results[name][protocol] = figures = compare(episodes, unrelated)
            show(f"{name}, {protocol}", figures)
    timings = {str(classes): speed(classes, extractor.references) for classes in CLASS_COUNTS}
    show("By number of classes", timings)
    if options.out:
        setting = {"extractor": extractor.bundle.manifest.name, "variant": extractor.variant, "seeds": options.seeds}
        report = {**setting, "machine": platform.machine(), "sets": results, "speed": timings}
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
