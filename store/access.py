"""API keys, of which Redis holds only the hashes."""

import hashlib
import secrets

from newkind.errors import NotFound
from newkind.schemas import CreatedKey, Key, NewKey
from newkind.store.database import Database
from newkind.store.layout import KEYS


def create(database: Database, wanted: NewKey) -> CreatedKey:
    secret = f"nk_{secrets.token_urlsafe(32)}"
    key = Key(id=secrets.token_hex(8), **vars(wanted))
    database.write("HSET", KEYS, _hash(secret), key.model_dump_json())
    return CreatedKey(**vars(key), key=secret)


def find(database: Database, secret: str) -> Key | None:
    stored = database.read("HGET", KEYS, _hash(secret))
    return Key.model_validate_json(stored) if stored else None


def every(database: Database) -> dict[bytes, Key]:
    """By hash."""
    stored = database.read("HGETALL", KEYS)
    return dict(zip(stored[::2], map(Key.model_validate_json, stored[1::2]), strict=True))


def revoke(database: Database, key_id: str) -> None:
    hashes = [hashed for hashed, key in every(database).items() if key.id == key_id]
    if not hashes:
        raise NotFound(f"There is no key with the id {key_id!r}. GET /v1/keys lists the ids.")
    database.batch("delete", [("HDEL", KEYS, *hashes)])


def _hash(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
