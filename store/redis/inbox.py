"""A collection's inbox in Redis: a hash for each photo, which expires by itself, and their order."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from newkind.store.records import InboxEntry, InboxRecord, State
from newkind.store.redis.commands import out_of_inbox
from newkind.store.redis.database import Changed, Command, Database, Guard
from newkind.store.redis.layout import Layout


class RedisInbox:
    def __init__(self, database: Database, name: str) -> None:
        self._database, self._keys = database, Layout(name)

    def add(self, arrivals: Sequence[tuple[InboxEntry, bytes]]) -> None:
        """No answer waits for a replica, and nothing arrives once the inbox is off or the collection gone."""
        keys, stored = self._keys, self._database.read("HGET", self._keys.state, "state")
        if not (stored and (settings := State.model_validate_json(stored).settings).inbox):
            return
        writes: list[Command] = []
        for (record, extractor, embedding), photo in arrivals:
            fields = ("record", record.model_dump_json(), "extractor", extractor, "embedding", embedding)
            writes.append(("HSET", keys.inbox_photo(record.id), "photo", photo, *fields))
            writes.append(("PEXPIREAT", keys.inbox_photo(record.id), int(record.expires * 1000)))
            writes.append(("ZADD", keys.inbox, record.expires, record.id))
        writes.append(self._surplus(settings.inbox_size))
        with suppress(Changed):
            guard = Guard(keys.state, "state", stored.decode())
            *_, surplus = self._database.batch("write", writes, guard, confirm=False)
            self._database.batch("delete", out_of_inbox(keys, [id_.decode() for id_ in surplus]), confirm=False)

    def entries(self) -> list[InboxEntry]:
        listed = self._database.read("ZREVRANGEBYSCORE", self._keys.inbox, "+inf", time.time(), "WITHSCORES")
        fields = "record", "extractor", "embedding"
        reads = [("HMGET", self._keys.inbox_photo(id_.decode()), *fields) for id_ in listed[::2]]
        return [
            InboxEntry(_expiring(record, float(expires)), extractor.decode(), embedding)
            for (record, extractor, embedding), expires in zip(
                self._database.batch("read", reads), listed[1::2], strict=True
            )
            if record
        ]

    def photos(self, ids: Sequence[str]) -> list[tuple[InboxRecord, bytes] | None]:
        stored = self._database.batch(
            "read", [("HMGET", self._keys.inbox_photo(id_), "record", "photo") for id_ in ids]
        )
        return [record and (InboxRecord.model_validate_json(record), photo) for record, photo in stored]

    def remove(self, ids: Sequence[str]) -> None:
        self._database.batch("delete", out_of_inbox(self._keys, ids))

    def trim(self, size: int) -> None:
        self.remove([id_.decode() for id_ in self._database.read(*self._surplus(size))])

    def expire(self, times: Mapping[str, float]) -> None:
        writes: list[Command] = []
        for id_, expires in times.items():
            writes.append(("PEXPIREAT", self._keys.inbox_photo(id_), int(expires * 1000)))
            writes.append(("ZADD", self._keys.inbox, "XX", expires, id_))
        self._database.batch("delete", writes)

    def _surplus(self, size: int) -> Command:
        return "ZRANGE", self._keys.inbox, 0, -1 - size


def _expiring(record: bytes, expires: float) -> InboxRecord:
    """The order holds the time that counts, since a change of settings moves it."""
    return InboxRecord.model_validate_json(record).model_copy(update={"expires": expires})
