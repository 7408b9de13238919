"""Collections, keys and the server itself."""

from collections.abc import Sequence

from newkind import schemas
from newkind.client.exchange import Session, Steps, segment
from newkind.errors import Unavailable
from newkind.schemas import Collection, CollectionSettings


def ready(session: Session) -> Steps[bool]:
    """Whether the server can classify now."""
    try:
        yield from Session(session.url, session.collection, retries=0).send("GET", "/readyz")
    except Unavailable:
        return False
    return True


def demo(session: Session) -> Steps[schemas.Demo]:
    """Lists the pictures that the server draws for trying it out. `demo_picture` fetches one."""
    return (yield from session.fetch(schemas.Demo, "GET", "/v1/demo"))


def demo_picture(session: Session, path: str) -> Steps[bytes]:
    return (yield from session.send("GET", path)).content


def collections(session: Session) -> Steps[list[Collection]]:
    return (yield from session.pages(schemas.Collections, "collections", "/v1/collections"))


def get_collection(session: Session) -> Steps[Collection]:
    """This client's collection, with its counts and settings."""
    return (yield from session.fetch(Collection, "GET", f"/v1/collections/{segment(session.collection)}"))


def create_collection(
    session: Session, name: str, *, extractor: str | None = None, settings: CollectionSettings | None = None
) -> Steps[Collection]:
    """Needed only to choose its extractor or settings first, since teaching creates a collection too."""
    body = {"name": name, "extractor": extractor, "settings": (settings or CollectionSettings()).model_dump()}
    return (yield from session.fetch(Collection, "POST", "/v1/collections", json=body, repeatable=False))


def configure(
    session: Session,
    *,
    answer_rate: float | None = None,
    keep_photos: bool | None = None,
    inbox: bool | None = None,
    inbox_size: int | None = None,
    inbox_days: float | None = None,
) -> Steps[Collection]:
    """Changes the given settings of this client's collection. `keep_photos=False` deletes its stored photos."""
    given = {"answer_rate": answer_rate, "keep_photos": keep_photos}
    given |= {"inbox": inbox, "inbox_size": inbox_size, "inbox_days": inbox_days}
    body = {name: value for name, value in given.items() if value is not None}
    return (yield from session.fetch(Collection, "PATCH", f"/v1/collections/{segment(session.collection)}", json=body))


def delete_collection(session: Session, name: str) -> Steps[None]:
    yield from session.send("DELETE", f"/v1/collections/{segment(name)}", repeatable=False)


def keys(session: Session) -> Steps[list[schemas.Key]]:
    return (yield from session.fetch(schemas.Keys, "GET", "/v1/keys")).keys


def create_key(
    session: Session, role: schemas.Role, *, name: str = "", collections: Sequence[str] | None = None
) -> Steps[schemas.CreatedKey]:
    body = {"role": role, "name": name, "collections": collections}
    return (yield from session.fetch(schemas.CreatedKey, "POST", "/v1/keys", json=body, repeatable=False))


def revoke_key(session: Session, key_id: str) -> Steps[None]:
    yield from session.send("DELETE", f"/v1/keys/{segment(key_id)}", repeatable=False)
