"""Keys, health and metrics."""

from contextlib import suppress

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from newkind import schemas
from newkind.errors import NewkindError, Unavailable
from newkind.server.api import access
from newkind.server.api.access import Caller, permit
from newkind.server.api.context import Server

router = APIRouter(tags=["operations"])


@router.get("/v1/keys", dependencies=access.SERVER_ADMIN)
def list_keys(parts: Server) -> schemas.Keys:
    return schemas.Keys(keys=parts.service.keys.listed())


@router.get("/v1/keys/current")
async def get_current_key(key: Caller) -> schemas.Key:
    """What the caller may do. The id is empty for NEWKIND_ADMIN_KEY, and where no key is needed."""
    return key


@router.post("/v1/keys", dependencies=access.SERVER_ADMIN)
def create_key(parts: Server, wanted: schemas.NewKey) -> schemas.CreatedKey:
    return parts.service.keys.create(wanted)


@router.delete("/v1/keys/{id}", dependencies=access.SERVER_ADMIN, status_code=204)
def revoke_key(parts: Server, id: str) -> None:
    parts.service.keys.revoke(id)


@router.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "alive"}


@router.get("/readyz")
async def ready(parts: Server) -> dict[str, str]:
    """200 only if Redis answers and a worker can classify."""
    try:
        await run_in_threadpool(parts.service.store.database.check)
        await parts.workers.probe()
    except NewkindError as error:
        raise Unavailable(error.message) from None
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(parts: Server, key: Caller) -> Response:
    """Of the whole server, so a key that is limited to some collections is refused."""
    permit(key, "classify", None)
    with suppress(NewkindError):  # The other metrics matter most when Redis is down.
        gauges = parts.metrics.collections, parts.metrics.classes, parts.metrics.examples
        for gauge, total in zip(gauges, parts.service.store.totals(), strict=True):
            gauge.set(total)
    return Response(generate_latest(parts.metrics.registry), media_type=CONTENT_TYPE_LATEST)
