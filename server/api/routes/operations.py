"""Keys, health and metrics."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from newkind import schemas
from newkind.errors import NewkindError, Unavailable
from newkind.server.api import access
from newkind.server.api.context import Server
from newkind.store import access as keys
from newkind.store import collections

router = APIRouter(tags=["operations"])


@router.get("/v1/keys", dependencies=access.SERVER_ADMIN)
def list_keys(parts: Server) -> schemas.Keys:
    return schemas.Keys(keys=sorted(keys.every(parts.database).values(), key=lambda key: (key.name, key.id)))


@router.post("/v1/keys", dependencies=access.SERVER_ADMIN)
def create_key(parts: Server, wanted: schemas.NewKey) -> schemas.CreatedKey:
    return keys.create(parts.database, wanted)


@router.delete("/v1/keys/{id}", dependencies=access.SERVER_ADMIN, status_code=204)
def revoke_key(parts: Server, id: str) -> None:
    keys.revoke(parts.database, id)


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
async def ready(parts: Server) -> dict[str, str]:
    """200 only if Redis answers and a worker can classify."""
    try:
        await run_in_threadpool(parts.database.check)
        await parts.workers.probe()
    except NewkindError as error:
        raise Unavailable(error.message) from None
    return {"status": "ready"}


@router.get("/metrics", dependencies=access.ANY_KEY, response_class=PlainTextResponse)
def metrics(parts: Server) -> Response:
    with suppress(NewkindError):  # The other metrics matter most when Redis is down.
        listed = collections.page(parts.database, None, None).collections
        parts.metrics.collections.set(len(listed))
        parts.metrics.classes.set(sum(collection.classes for collection in listed))
        parts.metrics.examples.set(sum(collection.examples for collection in listed))
    return Response(generate_latest(parts.metrics.registry), media_type=CONTENT_TYPE_LATEST)
