"""Exporting a collection to an archive, and importing one."""

import secrets
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from newkind.errors import Conflict, Unavailable
from newkind.schemas import DEFAULT_COLLECTION, NONE_OF_THESE, Example
from newkind.store import archive, collections, vectors
from newkind.store.archive import Archive, ArchivedClass, ArchivedExample, Header
from newkind.store.database import Command, Database
from newkind.store.layout import SEEDED, ClassRecord, Layout, Space, State, label_entry
from newkind.store.transaction import PAGE, Transaction, pages, transact

_PHOTOS_AT_ONCE = 100
_STAGE_SECONDS = 6 * 3600


def export(database: Database, name: str) -> Iterator[bytes]:
    """The collection as it is now, less any example that is deleted before the stream reaches it."""

    def listing(tx: Transaction) -> tuple[State, list[bytes], list[bytes]]:
        classes, examples = tx.reads([("HGETALL", tx.keys.classes), ("HVALS", tx.keys.examples)])
        return tx.state, classes, examples

    state, records, stored = transact(database, name, listing)
    keys, space = Layout(name), state.active

    def examples() -> Iterator[ArchivedExample]:
        for page in pages(sorted(stored), _PHOTOS_AT_ONCE):
            listed = list(map(Example.model_validate_json, page))
            ids = [example.id for example in listed]
            reads = [("HGET", keys.state, "state"), ("HMGET", keys.embeddings(space), *ids)]
            now, embeddings, *photos = database.batch("read", reads + [("GET", keys.photo(id_)) for id_ in ids])
            if now is None or space not in State.model_validate_json(now).spaces:
                raise Unavailable("The collection was deleted or upgraded during the export. Export it again.")
            for example, embedding, photo in zip(listed, embeddings, photos, strict=True):
                if embedding:
                    yield ArchivedExample(**vars(example), embedding=embedding, photo=photo)

    classes = [
        ArchivedClass(id=class_id.decode(), **vars(ClassRecord.model_validate_json(record)))
        for class_id, record in zip(records[::2], records[1::2], strict=True)
    ]
    return archive.stream(Header(**vars(space), settings=state.settings), classes, examples())


def restore(database: Database, name: str, source: Archive, *, replace: bool = False) -> None:
    """Fills keys that expire on their own, then puts them in the collection's place in one step."""
    space = Space(extractor=source.header.extractor, dimension=source.header.dimension)
    stage, staged = Layout(name, f"import-{secrets.token_hex(4)}:"), set[str]()

    def require_room(tx: Transaction) -> None:
        if tx.read("HLEN", tx.keys.examples) and not replace:
            raise Conflict(
                f"The collection {name!r} already holds examples. Import into another collection, or ask to replace it."
            )

    def take_over(tx: Transaction) -> None:
        require_room(tx)
        if not all(tx.reads([("EXISTS", key) for key in staged])):
            raise Unavailable("Redis lost part of the import, so nothing was changed. Import it again.")
        if tx.found:
            collections.clear(tx)
        tx.create(State(active=space, settings=source.header.settings))
        for key in staged:
            final = tx.keys.key(key.removeprefix(stage.key()))
            tx.write("RENAME", key, final)
            tx.write("PERSIST", final)
        tx.commit()

    transact(database, name, require_room)
    try:
        commands = _commands(source, stage, space)
        while page := list(islice(commands, PAGE)):
            touched = {command[1] for command in page}
            staged |= touched
            database.batch("write", page + [("EXPIRE", key, _STAGE_SECONDS, "NX") for key in touched])
        transact(database, name, take_over)
    except BaseException:
        for keys in pages(sorted(staged)):
            database.batch("delete", [("UNLINK", *keys)])
        raise


def seed(database: Database, source: Archive) -> bool:
    """Imports a bundle's base classes into the default collection: once, and only if that collection is new."""
    extractor = source.header.extractor
    wanted = not database.read("SISMEMBER", SEEDED, extractor) and not Transaction(database, DEFAULT_COLLECTION).found
    if wanted:
        try:
            restore(database, DEFAULT_COLLECTION, source)
        except Conflict:  # Another replica was quicker.
            wanted = False
    database.batch("delete", [("SADD", SEEDED, extractor)])
    return wanted


def _commands(source: Archive, keys: Layout, space: Space) -> Iterator[Command]:
    counts: Counter[str] = Counter()
    sums: dict[str, NDArray[np.int64]] = {}
    for example in source.examples():
        id_, class_id = example.id, example.class_id
        record = Example(id=id_, class_id=class_id, name=example.name, box=example.box)
        yield "HSET", keys.examples, id_, record.model_dump_json()
        yield "HSET", keys.embeddings(space), id_, example.embedding
        yield "ZADD", keys.members, 0, f"{class_id}:{id_}"
        if example.photo and source.header.settings.keep_photos:
            yield "SET", keys.photo(id_), example.photo
            yield "SADD", keys.photographed, id_
        if class_id != NONE_OF_THESE:
            yield "ZADD", keys.index, 0, f"{id_}:{class_id}"
            counts[class_id] += 1
            sums[class_id] = sums.get(class_id, 0) + vectors.widen(example.embedding)
    for class_id, count in counts.items():
        entry = source.classes[class_id]
        stored = ClassRecord(label=entry.label, examples=count, metadata=entry.metadata)
        yield "HSET", keys.classes, class_id, stored.model_dump_json()
        yield "HSET", keys.sums(space), class_id, sums[class_id].tobytes()
        yield "ZADD", keys.labels, 0, label_entry(entry.label, class_id)
