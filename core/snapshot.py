"""What answering needs of a collection at one version, brought up to date through the store's change log."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from newkind.core.example_index import Ids, embeddings_of, packed_ids
from newkind.labels import NONE_OF_THESE, label_key
from newkind.model.arrays import Floats, Indices
from newkind.model.head.evidence import NEGATIVES, SAMPLE
from newkind.store import vectors
from newkind.store.interface import CollectionStore, Transaction, pages
from newkind.store.records import ClassRecord, Member, Space, State, digest_of


@dataclass(frozen=True)
class Numbers:
    """All that the head is fitted to. It stays the same object while no class gains or loses an example."""

    means: Floats
    """(classes, dimension)"""
    counts: Indices
    sample_ids: list[str]
    sample: Floats
    """(examples, dimension): those with the lowest digests."""
    sample_classes: Indices
    negative_ids: list[str]
    negatives: Floats


@dataclass(frozen=True)
class HeldClass:
    id: str
    record: ClassRecord
    fingerprint: bytes
    """Of its embeddings' sum. Classes go in this order, in which neither labels nor history have a say."""
    reply_bytes: int
    """About what it adds to an answer as a candidate."""


@dataclass(frozen=True)
class Snapshot:
    version: str
    state: State
    classes: list[HeldClass]
    members: dict[str, Ids]
    """By class id, "none of these" too."""
    numbers: Numbers
    loaded_at: str
    """The version of the last whole load. Since then, no example has had another embedding."""

    @cached_property
    def by_label(self) -> dict[str, int]:
        """Each class's place, by its label's key."""
        return {label_key(held.record.label): place for place, held in enumerate(self.classes)}

    @cached_property
    def by_id(self) -> dict[str, int]:
        return {held.id: place for place, held in enumerate(self.classes)}

    @cached_property
    def is_sampled(self) -> bool:
        """Whether the head lacks some examples."""
        return int(self.numbers.counts.sum()) > SAMPLE or len(self.members.get(NONE_OF_THESE, ())) > NEGATIVES


@dataclass
class _News:
    """Classes as they were last read. None stands for one that is gone."""

    classes: dict[str, tuple[HeldClass, Floats] | None] = field(default_factory=dict)
    members: dict[str, Ids] = field(default_factory=dict)

    def read(self, tx: Transaction, ids: list[str]) -> None:
        if not tx.found:
            return
        records, sums, members = tx.classes(ids), tx.sums(tx.found.active, ids), tx.example_ids(ids)
        for id_, record, total, example_ids in zip(ids, records, sums, members, strict=True):
            self.members[id_], self.classes[id_] = packed_ids(example_ids), None
            if record and total:
                held = HeldClass(id_, record, hashlib.sha1(total).digest(), len(record.model_dump_json()) + 100)
                self.classes[id_] = held, vectors.mean(total, record.examples)


def catch_up(stored: CollectionStore, known: Snapshot | None) -> Snapshot | None:
    """The collection as it is now, or None if there is none. With nothing new, that takes one look at the store."""
    version, news = known.version if known else None, _News()

    def follow_log(tx: Transaction) -> tuple[str, State | None, list[Member] | None]:
        """The sample is None where the log does not lead here."""
        changed = None if version is None else tx.changed_classes(version)
        if changed is None:
            return tx.version, tx.found, None
        news.read(tx, sorted(changed))
        return tx.version, tx.found, tx.by_digest(SAMPLE) if news.members else []

    while True:
        now, state, sample = stored.read(follow_log)
        if state is None:
            return None
        if sample is not None:
            break
        # Page by page, so that no writer waits. Whatever changes meanwhile is in the log, and is read again.
        known, news = None, _News()
        version, labels = stored.read(lambda tx: (tx.version, tx.labels()))
        for page in pages([NONE_OF_THESE, *(id_ for _, id_ in labels)]):
            stored.read(partial(news.read, ids=list(page)))
    if known and not news.members:
        return known if known.version == now else replace(known, version=now, state=state)
    return _updated(known, news, sample, stored, now, state)


def _updated(
    known: Snapshot | None, news: _News, sample: list[Member], stored: CollectionStore, version: str, state: State
) -> Snapshot:
    old, fresh = known.classes if known else [], [entry for entry in news.classes.values() if entry]
    joined = old + [held for held, _ in fresh]
    order = [n for n, held in enumerate(joined) if n >= len(old) or held.id not in news.classes]
    order.sort(key=lambda n: (joined[n].fingerprint, joined[n].record.label))
    classes = [joined[n] for n in order]

    members = dict(known.members if known else {})
    moved = {id_: ids for id_, ids in news.members.items() if not np.array_equal(ids, members.get(id_, ()))}
    if known and not moved:
        return Snapshot(version, state, classes, known.members, known.numbers, known.loaded_at)
    members = {id_: ids for id_, ids in (members | moved).items() if len(ids)}

    # The old means are copied in one step.
    shape = len(order), state.active.dimension
    means = known.numbers.means.take(order, 0, mode="clip") if known and old else np.empty(shape, np.float32)
    for place in np.flatnonzero(np.array(order) >= len(old)):
        means[place] = fresh[order[place] - len(old)][1]

    places = {held.id: place for place, held in enumerate(classes)}
    owners = {id_: places[class_id] for class_id, id_ in sample}
    wanted = sorted(owners, key=lambda id_: (digest_of(id_), owners[id_]))
    refused = [id_.decode() for id_ in members.get(NONE_OF_THESE, packed_ids([]))[:NEGATIVES]]
    sample_ids, rows = _embeddings(wanted, known, stored, state.active)
    counts = np.array([held.record.examples for held in classes], np.intp)
    sample_classes = np.array([owners[id_] for id_ in sample_ids], np.intp)
    numbers = Numbers(
        means, counts, sample_ids, rows, sample_classes, *_embeddings(refused, known, stored, state.active)
    )
    return Snapshot(version, state, classes, members, numbers, known.loaded_at if known else version)


def _embeddings(
    ids: list[str], known: Snapshot | None, stored: CollectionStore, space: Space
) -> tuple[list[str], Floats]:
    """Without any that has just been deleted, which the next look at the log puts right."""
    held: dict[str, Floats] = {}
    if known:
        old = known.numbers
        held = dict(zip(old.sample_ids + old.negative_ids, [*old.sample, *old.negatives], strict=True))
    held |= zip(*embeddings_of(stored, space, [id_ for id_ in ids if id_ not in held]), strict=True)
    found = [id_ for id_ in ids if id_ in held]
    return found, np.array([held[id_] for id_ in found], np.float32).reshape(-1, space.dimension)
