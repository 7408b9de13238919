"""Listing, viewing, moving and deleting examples. Each function runs inside `transact`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from newkind.errors import NotFound
from newkind.schemas import Example, Examples
from newkind.store import vectors
from newkind.store.layout import Space, starting_with
from newkind.store.ledger import Ledger
from newkind.store.transaction import Transaction


def get(tx: Transaction, example_id: str) -> Example:
    return Ledger(tx).example(example_id)


def page(tx: Transaction, limit: int, after: str | None, class_id: str | None = None) -> Examples:
    if class_id is not None:
        Ledger(tx).record(class_id)
    bounds = starting_with(f"{class_id}:" if class_id else "", after)
    members = [entry.decode() for entry in tx.read("ZRANGEBYLEX", tx.keys.members, *bounds, "LIMIT", 0, limit + 1)]
    stored = tx.values(tx.keys.examples, [member.partition(":")[2] for member in members[:limit]])
    following = members[limit - 1] if len(members) > limit else None
    return Examples(examples=list(map(Example.model_validate_json, stored)), next_cursor=following)


def photo(tx: Transaction, example_id: str) -> bytes:
    stored: bytes | None = tx.read("GET", tx.keys.photo(get(tx, example_id).id))
    if stored is None:
        raise NotFound("This example has no stored photo: its collection was set to keep none.")
    return stored


def move(tx: Transaction, example_id: str, class_id: str) -> Example:
    ledger = Ledger(tx)
    (moved,) = ledger.move([ledger.example(example_id)], class_id)
    ledger.settle()
    tx.commit()
    return moved


def delete(tx: Transaction, example_id: str) -> None:
    ledger = Ledger(tx)
    ledger.remove([ledger.example(example_id)])
    ledger.settle()
    tx.commit(frees_memory=True)


def index(tx: Transaction, most: int = -1) -> list[tuple[str, str]]:
    """Example id and class id of the classes' examples, in the order of their photos' digests."""
    entries = tx.read("ZRANGEBYLEX", tx.keys.index, "-", "+", "LIMIT", 0, most)
    return [(example_id, class_id) for example_id, class_id in (entry.decode().split(":") for entry in entries)]


def ids_in(tx: Transaction, class_id: str, most: int) -> list[str]:
    members = tx.read("ZRANGEBYLEX", tx.keys.members, *starting_with(f"{class_id}:"), "LIMIT", 0, most)
    return [member.decode().partition(":")[2] for member in members]


def embeddings(tx: Transaction, space: Space, ids: Sequence[str]) -> dict[str, NDArray[np.float32]]:
    """By example id, without those that have been deleted in the meantime."""
    stored = {id_: row for id_, row in zip(ids, tx.lasting_values(tx.keys.embeddings(space), ids), strict=True) if row}
    return dict(zip(stored, vectors.unpack(list(stored.values()), space.dimension), strict=True))
