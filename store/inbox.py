"""The bounded, expiring inbox of unknown and doubtful photos. Each function runs inside `transact`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from newkind.errors import NotFound
from newkind.schemas import InboxPhoto
from newkind.store.transaction import Transaction


@dataclass(frozen=True)
class Entry:
    record: InboxPhoto
    extractor: str
    embedding: bytes


def add(tx: Transaction, arrivals: Sequence[tuple[Entry, bytes]]) -> None:
    """Keeps each entry with its photo, and drops the oldest beyond the inbox's size."""
    if not (tx.found and tx.found.settings.inbox):
        return
    size = tx.found.settings.inbox_size
    newest = list({entry.record.id: (entry, photo) for entry, photo in arrivals}.values())[-size:]
    trim(tx, size - len(newest), sparing=[entry.record.id for entry, _ in newest])
    for entry, photo in newest:
        key, expires = tx.keys.inbox_photo(entry.record.id), entry.record.expires
        fields = ("record", entry.record.model_dump_json(), "extractor", entry.extractor, "embedding", entry.embedding)
        tx.write("HSET", key, "photo", photo, *fields)
        tx.write("PEXPIREAT", key, int(expires * 1000))
        tx.write("ZADD", tx.keys.inbox, expires, entry.record.id)
    tx.commit()


def entries(tx: Transaction) -> list[Entry]:
    """The newest first."""
    ids = tx.read("ZREVRANGEBYSCORE", tx.keys.inbox, "+inf", time.time())
    reads = [("HMGET", tx.keys.inbox_photo(id_.decode()), "record", "extractor", "embedding") for id_ in ids]
    return [
        Entry(InboxPhoto.model_validate_json(record), extractor.decode(), embedding)
        for record, extractor, embedding in tx.reads(reads)
        if record
    ]


def photos(tx: Transaction, ids: Sequence[str]) -> list[tuple[InboxPhoto, bytes]]:
    stored = tx.reads([("HMGET", tx.keys.inbox_photo(id_), "record", "photo") for id_ in ids])
    for id_, (record, _) in zip(ids, stored, strict=True):
        if record is None:
            raise NotFound(f"The photo {id_!r} is not in the inbox: it has expired, or was taught or dismissed.")
    return [(InboxPhoto.model_validate_json(record), photo) for record, photo in stored]


def dismiss(tx: Transaction, ids: Sequence[str]) -> None:
    if tx.found:
        forget(tx, ids)
        tx.commit(frees_memory=True)


def forget(tx: Transaction, ids: Sequence[str]) -> None:
    tx.write_each(("ZREM", tx.keys.inbox), ids)
    tx.write_each(("UNLINK",), [tx.keys.inbox_photo(id_) for id_ in ids])


def trim(tx: Transaction, size: int, sparing: Sequence[str] = ()) -> None:
    ids = [id_ for id_ in map(bytes.decode, tx.read("ZREVRANGE", tx.keys.inbox, 0, -1)) if id_ not in sparing]
    forget(tx, ids[size:])
