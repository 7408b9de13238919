"""Creating, listing, configuring and deleting collections."""

from typing import Any

from newkind.errors import Conflict, InvalidInput
from newkind.schemas import Collection, Collections, CollectionSettings
from newkind.store import classes, inbox
from newkind.store.database import Database
from newkind.store.layout import COLLECTIONS, Space, State
from newkind.store.transaction import Transaction, transact


def create(tx: Transaction, space: Space, settings: CollectionSettings) -> None:
    if tx.found:
        raise Conflict(f"The collection {tx.keys.collection!r} exists already. Choose another name.")
    tx.create(State(active=space, settings=_consistent(settings)))
    tx.commit()


def get(tx: Transaction) -> Collection:
    class_count, example_count = tx.reads([("HLEN", tx.keys.classes), ("ZCARD", tx.keys.index)])
    return Collection(
        name=tx.keys.collection,
        extractor=tx.state.active.extractor,
        classes=class_count,
        examples=example_count,
        none_of_these=classes.count_none_of_these(tx),
        settings=tx.state.settings,
    )


def page(database: Database, limit: int | None, after: str | None, allowed: list[str] | None = None) -> Collections:
    found: list[Collection] = []
    for name in sorted(allowed or map(bytes.decode, database.read("SMEMBERS", COLLECTIONS))):
        if name > (after or "") and (collection := transact(database, name, lambda tx: tx.found and get(tx))):
            if len(found) == limit:
                return Collections(collections=found, next_cursor=found[-1].name)
            found.append(collection)
    return Collections(collections=found)


def configure(tx: Transaction, changes: dict[str, Any]) -> None:
    settings = tx.state.settings = _consistent(tx.state.settings.model_copy(update=changes))
    if not settings.keep_photos:
        if tx.state.upgrade != "idle":
            raise Conflict("An upgrade is using the stored photos. Switch or cancel it first.")
        _forget_photos(tx)
    inbox.trim(tx, settings.inbox_size if settings.inbox else 0)
    tx.commit(frees_memory=True)


def delete(database: Database, name: str) -> None:
    def erase(tx: Transaction) -> None:
        clear(tx)
        tx.found = None
        tx.commit(frees_memory=True)

    transact(database, name, erase)
    unlist(database, COLLECTIONS, name)
    if Transaction(database, name).found:  # Someone has just created it anew.
        database.write("SADD", COLLECTIONS, name)


def unlist(database: Database, listing: str, name: str) -> None:
    database.batch("delete", [("SREM", listing, name)])


def clear(tx: Transaction) -> None:
    """Queues the removal of all that the collection holds."""
    _forget_photos(tx)
    inbox.trim(tx, 0)
    tx.write("UNLINK", *tx.keys.tables(tx.state))


def _forget_photos(tx: Transaction) -> None:
    ids = tx.read("SMEMBERS", tx.keys.photographed)
    tx.write_each(("UNLINK",), [tx.keys.photographed, *(tx.keys.photo(id_.decode()) for id_ in ids)])


def _consistent(settings: CollectionSettings) -> CollectionSettings:
    if settings.inbox and not settings.keep_photos:
        raise InvalidInput("The inbox keeps photos, so it needs keep_photos. Turn the inbox off, or keep photos.")
    return settings
