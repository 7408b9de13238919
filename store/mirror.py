"""A worker's copy of what the head needs from a collection, kept current through the change log."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from newkind.labels import label_key
from newkind.schemas import NONE_OF_THESE
from newkind.store import examples, vectors
from newkind.store.archive import digest_of
from newkind.store.database import Changed
from newkind.store.layout import ClassRecord, LogEntry, Space, State
from newkind.store.transaction import LOG_LENGTH, Transaction, number, pages

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Contents:
    """Classes are sorted by label and examples by digest, so the order of teaching leaves no trace."""

    class_ids: list[str]
    classes: list[ClassRecord]
    means: Floats
    """(classes, dimension)"""
    sample_ids: list[str]
    sample: Floats
    """(examples, dimension): those with the lowest digests."""
    sample_classes: NDArray[np.intp]
    negative_ids: list[str]
    negatives: Floats

    @cached_property
    def places(self) -> dict[str, int]:
        """Each class's place, by its label's key."""
        return {label_key(record.label): place for place, record in enumerate(self.classes)}


@dataclass(frozen=True)
class Snapshot:
    version: str
    state: State
    contents: Contents


class Mirror:
    def __init__(self, sample_size: int, negatives_size: int) -> None:
        self._sizes = sample_size, negatives_size
        self._snapshot: Snapshot | None = None
        self._version: str | None = None
        self._news: dict[str, tuple[ClassRecord, Floats] | None] = {}
        """Classes that were read since the snapshot: a record and a mean, or None for one that is gone."""

    def catch_up(self, tx: Transaction) -> Snapshot:
        """The collection at the transaction's version. `contents` stays the same object while no class changes."""
        known = self._snapshot
        if known and known.version == tx.version:
            return known
        changed = self._changed_classes(tx)
        if changed is None:
            self._load(tx)
            raise Changed  # Start over, to apply what was written during the load.
        if known and not changed:
            self._snapshot = replace(known, version=tx.version, state=tx.state)
        else:
            self._snapshot = Snapshot(tx.version, tx.state, self._contents(tx, sorted(changed - {NONE_OF_THESE})))
        self._version, self._news = tx.version, {}
        return self._snapshot

    def _changed_classes(self, tx: Transaction) -> set[str] | None:
        """None where the log does not lead from the version held here to the current one."""
        if (version := self._version) is None:
            return None
        numbers = range(number(version) + 1, number(tx.version) + 1)
        if len(numbers) > LOG_LENGTH:
            return None
        changed: set[str] = set()
        for stored in tx.values(tx.keys.log, numbers):
            if stored is None or (entry := LogEntry.model_validate_json(stored)).parent != version:
                return None
            version = entry.version
            changed.update(entry.classes)
        return changed if version == tx.version else None

    def _load(self, tx: Transaction) -> None:
        """Reads every class, page by page. Whichever changes meanwhile is in the log, and is read again from there."""
        self._snapshot, self._version, self._news = None, None, {}
        space = tx.state.active
        for ids in pages([id_.decode() for id_ in tx.read("HKEYS", tx.keys.classes)]):
            reads = [("HMGET", tx.keys.classes, *ids), ("HMGET", tx.keys.sums(space), *ids)]
            for class_id, record, total in zip(ids, *tx.database.batch("read", reads), strict=True):
                self._update(class_id, record, total)
        self._version = tx.version

    def _update(self, class_id: str, stored: bytes | None, total: bytes | None) -> None:
        if stored is None or total is None:
            self._news[class_id] = None
        else:
            record = ClassRecord.model_validate_json(stored)
            self._news[class_id] = record, vectors.mean(total, record.examples)

    def _contents(self, tx: Transaction, changed: list[str]) -> Contents:
        space = tx.state.active
        records, totals = tx.values(tx.keys.classes, changed), tx.values(tx.keys.sums(space), changed)
        negative_ids = examples.ids_in(tx, NONE_OF_THESE, self._sizes[1])
        sample = examples.index(tx, self._sizes[0])
        embeddings = self._embeddings(tx, negative_ids + [example_id for example_id, _ in sample])

        for class_id, record, total in zip(changed, records, totals, strict=True):
            self._update(class_id, record, total)
        ids, classes, means = self._merged(space)

        place = {class_id: n for n, class_id in enumerate(ids)}
        sample.sort(key=lambda entry: (digest_of(entry[0]), place[entry[1]]))
        sample_ids = [example_id for example_id, _ in sample]
        return Contents(
            class_ids=ids,
            classes=classes,
            means=means,
            sample_ids=sample_ids,
            sample=_stack([embeddings[id_] for id_ in sample_ids], space),
            sample_classes=np.array([place[class_id] for _, class_id in sample], np.intp),
            negative_ids=negative_ids,
            negatives=_stack([embeddings[id_] for id_ in negative_ids], space),
        )

    def _merged(self, space: Space) -> tuple[list[str], list[ClassRecord], Floats]:
        """The snapshot's classes with the news applied, by label. The old means are copied in one step."""
        old = self._snapshot.contents if self._snapshot else None
        news = {class_id: entry for class_id, entry in self._news.items() if entry}
        ids = (old.class_ids if old else []) + list(news)
        records = (old.classes if old else []) + [record for record, _ in news.values()]
        labels, held = [record.label for record in records], len(ids) - len(news)
        order = sorted((n for n, id_ in enumerate(ids) if n >= held or id_ not in self._news), key=labels.__getitem__)
        shape = len(order), space.dimension
        means = old.means.take(order, 0, mode="clip") if old and held else np.empty(shape, np.float32)
        for place in np.flatnonzero(np.array(order) >= held):
            means[place] = news[ids[order[place]]][1]
        return [ids[n] for n in order], [records[n] for n in order], means

    def _embeddings(self, tx: Transaction, ids: list[str]) -> dict[str, Floats]:
        held: dict[str, Floats] = {}
        if self._snapshot:
            old = self._snapshot.contents
            held = dict(zip(old.sample_ids + old.negative_ids, [*old.sample, *old.negatives], strict=True))
        held |= examples.embeddings(tx, tx.state.active, [id_ for id_ in ids if id_ not in held])
        if not held.keys() >= set(ids):
            raise Changed
        return held


def _stack(rows: list[Floats], space: Space) -> Floats:
    return np.array(rows, np.float32).reshape(-1, space.dimension)
