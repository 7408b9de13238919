"""One collection in Redis, and how its readers and writers get past each other.

The version keeps them right: whoever finds it changed starts again. The turn keeps them moving: a writer waits for
it and holds it while it works, so that a long write is not overtaken for ever by short ones.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from newkind import caller, limits
from newkind.errors import Unavailable
from newkind.store.interface import Stage, Transaction, pages
from newkind.store.records import Space, new_id
from newkind.store.redis.database import Changed, Database, Guard
from newkind.store.redis.inbox import RedisInbox
from newkind.store.redis.layout import Layout
from newkind.store.redis.staging import RedisStage
from newkind.store.redis.transaction import RedisTransaction

T = TypeVar("T")

_READS_WITHOUT_A_TURN = 3
_LEASE_SECONDS = 4
"""How long a writer that died holds up the others. One that overran it asks for twice as long."""
_PHOTOS_AT_ONCE = 100


class RedisCollection:
    def __init__(self, database: Database, name: str) -> None:
        self.name, self._database, self._keys = name, database, Layout(name)
        self.inbox = RedisInbox(database, name)

    def read(self, action: Callable[[Transaction], T]) -> T:
        for _ in range(_READS_WITHOUT_A_TURN):
            with suppress(Changed):
                return action(RedisTransaction(self._database, self.name))
        return self.write(action)

    def write(self, action: Callable[[Transaction], T]) -> T:
        deadline, lease = time.monotonic() + limits.TURN_SECONDS, _LEASE_SECONDS
        while True:
            held, tx = self._await_turn(deadline, lease), None
            try:
                return action(tx := RedisTransaction(self._database, self.name))
            except Changed:
                lease *= 2
            finally:
                if not (tx and tx.ended):  # The last write of a transaction gives the turn back.
                    with suppress(Changed, Unavailable):
                        self._database.batch("delete", [("UNLINK", held.key)], held, confirm=False)

    def embeddings(self, space: Space, ids: Sequence[str]) -> list[bytes | None]:
        return self._database.values(self._keys.embeddings(space), ids)

    def photos(self, ids: Sequence[str]) -> list[bytes | None]:
        keys = [self._keys.photo(id_) for id_ in ids]
        return [photo for page in pages(keys, _PHOTOS_AT_ONCE) for photo in self._database.read("MGET", *page)]

    @contextmanager
    def stage(self) -> Iterator[Stage]:
        stage = RedisStage(self._database, self.name)
        try:
            yield stage
        finally:
            with suppress(Unavailable):  # It is then found dead later.
                stage.discard()

    def _await_turn(self, deadline: float, lease: int) -> Guard:
        held = Guard(self._keys.turn, "holder", new_id())
        take = [("HSET", *held), ("EXPIRE", held.key, lease)]
        while time.monotonic() < deadline:
            caller.require_waiting()
            with suppress(Changed):
                self._database.batch("delete", take, held._replace(value=""), confirm=False)
                return held
            time.sleep(random.uniform(0.001, 0.01))
        raise Unavailable(f"Other writes kept the collection {self.name!r} busy, so nothing was changed. Try again.")
