"""The one place where examples enter and leave classes, so that counts, sums and indexes always agree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from newkind.errors import NotFound
from newkind.schemas import NONE_OF_THESE, Example
from newkind.store import vectors
from newkind.store.archive import digest_of
from newkind.store.layout import ClassRecord, Space, label_entry, starting_with
from newkind.store.transaction import Transaction

Embeddings = Mapping[Space, bytes]


class Ledger:
    """Gathers changes to classes within a transaction. A class that ends with no example is deleted."""

    def __init__(self, transaction: Transaction) -> None:
        self.tx = transaction
        self.keys = transaction.keys
        self._classes: dict[str, ClassRecord] = {NONE_OF_THESE: ClassRecord(label="none of these")}
        self._stored_labels: dict[str, str] = {}
        self._gains: dict[Space, dict[str, NDArray[np.int64]]] = defaultdict(dict)

    def record(self, class_id: str) -> ClassRecord:
        """The class, to read or to change in place."""
        if class_id not in self._classes:
            stored = self.tx.read("HGET", self.keys.classes, class_id)
            if stored is None:
                raise NotFound(f"There is no class with the id {class_id!r}. GET /v1/classes lists the ids.")
            self._classes[class_id] = ClassRecord.model_validate_json(stored)
            self._stored_labels[class_id] = self._classes[class_id].label
        return self._classes[class_id]

    def find(self, label: str) -> str | None:
        entries = self.tx.read("ZRANGEBYLEX", self.keys.labels, *starting_with(label_entry(label)))
        return entries[0].decode().rpartition("\0")[2] if entries else None

    def open(self, class_id: str, record: ClassRecord) -> None:
        self._classes[class_id] = record

    def example(self, example_id: str) -> Example:
        stored = self.tx.read("HGET", self.keys.examples, example_id)
        if stored is None:
            raise NotFound(f"There is no example with the id {example_id!r}. GET /v1/examples lists the ids.")
        return Example.model_validate_json(stored)

    def examples_of(self, class_id: str) -> list[Example]:
        members = self.tx.read("ZRANGEBYLEX", self.keys.members, *starting_with(f"{class_id}:"))
        ids = [member.decode().partition(":")[2] for member in members]
        return [Example.model_validate_json(stored) for stored in self.tx.values(self.keys.examples, ids)]

    def holders(self, digests: Sequence[str]) -> list[dict[str, str]]:
        """For each photo, the example that it is in each class that holds it, by class id."""
        taught = self.tx.reads([("ZRANGEBYLEX", self.keys.index, *starting_with(digest)) for digest in digests])
        refused = self.tx.reads(
            [("ZRANGEBYLEX", self.keys.members, *starting_with(f"{NONE_OF_THESE}:{digest}")) for digest in digests]
        )
        return [
            dict(
                [entry.decode().split(":")[::-1] for entry in index] + [entry.decode().split(":") for entry in members]
            )
            for index, members in zip(taught, refused, strict=True)
        ]

    def add(self, example: Example, embeddings: Embeddings, photo: bytes | None) -> None:
        self._join(example, {})
        for space, embedding in embeddings.items():
            self.embed(example, space, embedding)
        if self.tx.state.standby and self.tx.state.standby not in embeddings:
            self.tx.write("SADD", self.keys.missing, example.id)
        if photo and self.tx.state.settings.keep_photos:
            self.tx.write("SET", self.keys.photo(example.id), photo)
            self.tx.write("SADD", self.keys.photographed, example.id)

    def embed(self, example: Example, space: Space, embedding: bytes) -> None:
        self.tx.write("HSET", self.keys.embeddings(space), example.id, embedding)
        self._gain(example.class_id, {space: embedding}, +1)

    def move(self, examples: Sequence[Example], class_id: str) -> list[Example]:
        """The examples as they end up. A photo that the class holds already counts once."""
        self.record(class_id)
        holders = self.holders([digest_of(example.id) for example in examples])
        moved = []
        for example, embeddings, held in zip(examples, self._embeddings(examples), holders, strict=True):
            moved.append(example.model_copy(update={"class_id": class_id, "id": held.get(class_id, example.id)}))
            self._leave(example, embeddings)
            if moved[-1].id == example.id:
                self._join(moved[-1], embeddings)
            else:
                self._erase([example.id])
        return moved

    def remove(self, examples: Sequence[Example]) -> None:
        for example, embeddings in zip(examples, self._embeddings(examples), strict=True):
            self._leave(example, embeddings)
        self._erase([example.id for example in examples])

    def settle(self) -> None:
        """Queues the writes for the classes' records and sums. Call it once, before the commit."""
        for space, gains in self._gains.items():
            stored = self.tx.values(self.keys.sums(space), list(gains))
            for (class_id, gain), before in zip(gains.items(), stored, strict=True):
                total = gain + vectors.total(before) if before else gain
                self.tx.write("HSET", self.keys.sums(space), class_id, total.tobytes())
        for class_id, record in self._classes.items():
            if class_id == NONE_OF_THESE:
                continue
            self.tx.changed_classes.add(class_id)
            if class_id in self._stored_labels:
                self.tx.write("ZREM", self.keys.labels, label_entry(self._stored_labels[class_id], class_id))
            if record.examples:
                self.tx.write("HSET", self.keys.classes, class_id, record.model_dump_json())
                self.tx.write("ZADD", self.keys.labels, 0, label_entry(record.label, class_id))
            else:
                for key in (self.keys.classes, *map(self.keys.sums, self.tx.state.spaces)):
                    self.tx.write("HDEL", key, class_id)

    def _embeddings(self, examples: Sequence[Example]) -> list[Embeddings]:
        ids = [example.id for example in examples]
        stored = {space: self.tx.values(self.keys.embeddings(space), ids) for space in self.tx.state.spaces}
        return [{space: rows[n] for space, rows in stored.items() if rows[n]} for n in range(len(ids))]

    def _join(self, example: Example, embeddings: Embeddings) -> None:
        self._count(example.class_id, embeddings, +1)
        self.tx.write("HSET", self.keys.examples, example.id, example.model_dump_json())
        self.tx.write("ZADD", self.keys.members, 0, f"{example.class_id}:{example.id}")
        if example.class_id != NONE_OF_THESE:
            self.tx.write("ZADD", self.keys.index, 0, f"{example.id}:{example.class_id}")

    def _leave(self, example: Example, embeddings: Embeddings) -> None:
        self._count(example.class_id, embeddings, -1)
        self.tx.write("ZREM", self.keys.members, f"{example.class_id}:{example.id}")
        self.tx.write("ZREM", self.keys.index, f"{example.id}:{example.class_id}")

    def _erase(self, ids: Sequence[str]) -> None:
        for key in (self.keys.examples, *map(self.keys.embeddings, self.tx.state.spaces)):
            self.tx.write_each(("HDEL", key), ids)
        for key in (self.keys.missing, self.keys.photographed):
            self.tx.write_each(("SREM", key), ids)
        self.tx.write_each(("UNLINK",), [self.keys.photo(example_id) for example_id in ids])

    def _count(self, class_id: str, embeddings: Embeddings, sign: int) -> None:
        self.record(class_id).examples += sign
        self.tx.changed_classes.add(class_id)
        self._gain(class_id, embeddings, sign)

    def _gain(self, class_id: str, embeddings: Embeddings, sign: int) -> None:
        if class_id != NONE_OF_THESE:
            for space, embedding in embeddings.items():
                self._gains[space][class_id] = self._gains[space].get(class_id, 0) + sign * vectors.widen(embedding)
