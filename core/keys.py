"""API keys, of which the store holds only the hashes."""

import hashlib
import secrets

from newkind.errors import NotFound
from newkind.schemas import CreatedKey, Key, NewKey
from newkind.store.records import KeyRecord, new_id
from newkind.store.redis.store import RedisStore


class KeyRing:
    def __init__(self, store: RedisStore) -> None:
        self._store = store

    def create(self, wanted: NewKey) -> CreatedKey:
        secret, record = f"nk_{secrets.token_urlsafe(32)}", KeyRecord(id=new_id(), **vars(wanted))
        self._store.add_key(_hash(secret), record)
        return CreatedKey(**vars(record), key=secret)

    def find(self, secret: str) -> Key | None:
        record = self._store.key(_hash(secret))
        return Key(**vars(record)) if record else None

    def listed(self) -> list[Key]:
        return sorted(
            (Key(**vars(record)) for record in self._store.keys().values()), key=lambda key: (key.name, key.id)
        )

    def revoke(self, key_id: str) -> None:
        hashed = next((hashed for hashed, record in self._store.keys().items() if record.id == key_id), None)
        if hashed is None:
            raise NotFound(f"There is no key with the id {key_id!r}. It may have been revoked already.")
        self._store.remove_key(hashed)


def _hash(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
