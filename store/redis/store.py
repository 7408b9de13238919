"""All that a server keeps in Redis: its collections, its keys and what its replicas tell each other."""

from collections.abc import Callable

from newkind.store.records import KeyRecord, State
from newkind.store.redis import layout, staging
from newkind.store.redis.collection import RedisCollection
from newkind.store.redis.database import Database

_ABANDONED_SECONDS = 900


class RedisStore:
    def __init__(self, url: str) -> None:
        self.database = Database(url)

    def collection(self, name: str) -> RedisCollection:
        return RedisCollection(self.database, name)

    def names(self) -> list[str]:
        """Sorted. One or another may have been deleted."""
        return self._listed(layout.COLLECTIONS)

    def totals(self) -> tuple[int, int, int]:
        """The collections, their classes and those classes' examples."""
        reads = [
            read
            for keys in map(layout.Layout, self.names())
            for read in (("EXISTS", keys.state), ("HLEN", keys.classes), ("ZCARD", keys.index))
        ]
        counts = self.database.gather(reads)
        return sum(counts[::3]), sum(counts[1::3]), sum(counts[2::3])

    def forget(self, name: str) -> None:
        """Takes a deleted collection off the list."""
        self._prune(layout.COLLECTIONS, name, lambda _: True)

    def upgrading(self) -> list[str]:
        listed = self._listed(layout.UPGRADING)
        return [name for name in listed if self._prune(layout.UPGRADING, name, lambda state: state.upgrading)]

    def discard_dead_imports(self) -> None:
        staging.discard_dead_stages(self.database)

    def has_seeded(self, extractor: str) -> bool:
        return bool(self.database.read("SISMEMBER", layout.SEEDED, extractor))

    def mark_seeded(self, extractor: str) -> None:
        self.database.batch("delete", [("SADD", layout.SEEDED, extractor)])

    def abandon(self, ticket: str) -> None:
        """Tells the worker that has this request, wherever it runs, that the caller has left."""
        self.database.batch("delete", [("SET", layout.abandoned(ticket), 1, "EX", _ABANDONED_SECONDS)], confirm=False)

    def is_abandoned(self, ticket: str) -> bool:
        return bool(self.database.read("EXISTS", layout.abandoned(ticket)))

    def keys(self) -> dict[str, KeyRecord]:
        """By the hash of their secrets."""
        stored = self.database.read("HGETALL", layout.KEYS)
        return dict(zip(map(bytes.decode, stored[::2]), map(KeyRecord.model_validate_json, stored[1::2]), strict=True))

    def key(self, hashed: str) -> KeyRecord | None:
        stored = self.database.read("HGET", layout.KEYS, hashed)
        return KeyRecord.model_validate_json(stored) if stored else None

    def add_key(self, hashed: str, key: KeyRecord) -> None:
        self.database.write("HSET", layout.KEYS, hashed, key.model_dump_json())

    def remove_key(self, hashed: str) -> None:
        self.database.batch("delete", [("HDEL", layout.KEYS, hashed)])

    def _listed(self, listing: str) -> list[str]:
        return sorted(map(bytes.decode, self.database.read("SMEMBERS", listing)))

    def _prune(self, listing: str, name: str, belongs: Callable[[State], bool]) -> bool:
        """Whether the name stays. It is asked again after the removal, as a writer may have come in between."""

        def wanted() -> bool:
            return self.collection(name).read(lambda tx: tx.found is not None and belongs(tx.found))

        if wanted():
            return True
        self.database.batch("delete", [("SREM", listing, name)])
        if back := wanted():
            self.database.batch("delete", [("SADD", listing, name)])
        return back
