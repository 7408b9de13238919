"""Moving a collection to another extractor: embed in a standby space, then swap it with the active one."""

from collections.abc import Mapping
from typing import Literal

from newkind.errors import Conflict
from newkind.schemas import Example, Upgrade
from newkind.store import collections
from newkind.store.database import Database
from newkind.store.layout import UPGRADING, Space
from newkind.store.ledger import Ledger
from newkind.store.transaction import Transaction, transact


def status(tx: Transaction) -> Upgrade:
    state = tx.state
    examples, remaining = tx.reads([("HLEN", tx.keys.examples), ("SCARD", tx.keys.missing)])
    stage: Literal["none", "embedding", "ready", "switched"]
    if state.upgrade == "idle":
        stage = "switched" if state.standby else "none"
    else:
        stage = "embedding" if remaining or state.upgrade == "switch" else "ready"
    standby = state.standby.extractor if state.standby else None
    return Upgrade(
        state=stage, extractor=state.active.extractor, standby=standby, examples=examples, remaining=remaining
    )


def begin(tx: Transaction, space: Space, *, switch: bool) -> None:
    """Starting again with the same extractor keeps the work done so far."""
    state = tx.state
    if space == state.active:
        raise Conflict(f"The collection {tx.keys.collection!r} already uses the extractor {space.extractor}.")
    if space == state.standby:
        missing = tx.read("SMEMBERS", tx.keys.missing)
    else:
        missing = tx.read("HKEYS", tx.keys.examples)
        _drop_standby(tx)
        tx.write_each(("SADD", tx.keys.missing), missing)
    if lacking := set(missing) - set(tx.database.read("SMEMBERS", tx.keys.photographed)):
        raise Conflict(
            f"{len(lacking)} examples have no stored photo for the other extractor to embed, as the collection was set "
            "to keep none. Teach their photos to a new collection instead."
        )
    state.standby, state.upgrade = space, "switch" if switch else "prepare"
    if switch and not missing:
        _swap(tx)
    tx.database.write("SADD", UPGRADING, tx.keys.collection)
    tx.commit()
    tx.database.write("SADD", UPGRADING, tx.keys.collection)  # Again, in case `unfinished` has just taken it off.


def switch(tx: Transaction) -> None:
    if tx.state.upgrade == "idle":
        raise Conflict("No upgrade is waiting for a switch. Start one first.")
    if remaining := tx.read("SCARD", tx.keys.missing):
        raise Conflict(f"{remaining} examples are still being embedded. Switch once the upgrade's state is ready.")
    _swap(tx)
    tx.commit()


def roll_back(tx: Transaction) -> None:
    """Returns to the previous extractor, as soon as it has embedded what was taught since the switch."""
    if tx.state.standby is None or tx.state.upgrade == "prepare":
        raise Conflict(
            "There is no earlier extractor to roll back to. An upgrade that has not switched can be cancelled."
        )
    begin(tx, tx.state.standby, switch=True)


def cancel(tx: Transaction) -> None:
    _drop_standby(tx)
    tx.commit(frees_memory=True)


def unfinished(database: Database) -> list[str]:
    def busy(tx: Transaction) -> bool:
        return tx.found is not None and status(tx).state == "embedding"

    names = []
    for name in map(bytes.decode, database.read("SMEMBERS", UPGRADING)):
        if not transact(database, name, busy):
            collections.unlist(database, UPGRADING, name)
            if not transact(database, name, busy):
                continue
            database.write("SADD", UPGRADING, name)
        names.append(name)
    return names


def work(tx: Transaction, count: int) -> list[tuple[Example, bytes]]:
    """Some examples to embed, with their photos. They are drawn at random, so that replicas share the work."""
    ids = [] if tx.state.upgrade == "idle" else [id_.decode() for id_ in tx.read("SRANDMEMBER", tx.keys.missing, count)]
    records = map(Example.model_validate_json, tx.values(tx.keys.examples, ids))
    return list(zip(records, tx.reads([("GET", tx.keys.photo(id_)) for id_ in ids]), strict=True))


def deliver(tx: Transaction, space: Space, embeddings: Mapping[str, bytes]) -> None:
    if tx.state.standby != space:
        return
    ledger = Ledger(tx)
    wanted = [id_ for id_ in embeddings if tx.read("SISMEMBER", tx.keys.missing, id_)]
    for example_id in wanted:
        ledger.embed(ledger.example(example_id), space, embeddings[example_id])
    tx.write_each(("SREM", tx.keys.missing), wanted)
    ledger.settle()
    if tx.state.upgrade == "switch" and tx.read("SCARD", tx.keys.missing) == len(wanted):
        _swap(tx)
    tx.commit()


def _swap(tx: Transaction) -> None:
    state = tx.state
    assert state.standby
    state.active, state.standby, state.upgrade = state.standby, state.active, "idle"
    tx.break_log()


def _drop_standby(tx: Transaction) -> None:
    if standby := tx.state.standby:
        tx.write("UNLINK", tx.keys.missing, tx.keys.embeddings(standby), tx.keys.sums(standby))
    tx.state.standby, tx.state.upgrade = None, "idle"
