"""Adding and removing extractors, and moving a collection from one to another."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from newkind import schemas
from newkind.model.extractor import stock
from newkind.server.api import access
from newkind.server.api.access import Caller
from newkind.server.api.context import Collection, Server
from newkind.server.api.uploads import RAW_BODY, spooled

router = APIRouter(prefix="/v1", tags=["extractors and upgrades"])


@router.get("/extractors")
def list_extractors(parts: Server, key: Caller) -> schemas.ExtractorList:
    listed = parts.service.list_extractors(key.collections)
    held = {each.name for each in listed}
    return schemas.ExtractorList(extractors=listed, stock=[name for name in stock.STOCK if name not in held])


@router.post("/extractors", dependencies=access.SERVER_ADMIN, openapi_extra=RAW_BODY)
async def add_extractor(request: Request, parts: Server) -> schemas.ExtractorInfo:
    """Adds the bundle whose files the body holds as a ZIP, if its graph runs."""
    async with spooled(request) as body:
        return await run_in_threadpool(parts.service.add_extractor, body)


@router.delete("/extractors/{id}", dependencies=access.SERVER_ADMIN, status_code=204)
def remove_extractor(parts: Server, id: str) -> None:
    """Refused for the default, and for one that a collection uses."""
    parts.service.remove_extractor(id)


@router.get("/upgrade", dependencies=access.ADMIN)
def get_upgrade(collection: Collection) -> schemas.Upgrade:
    return collection.upgrade_status()


@router.post("/upgrade", dependencies=access.ADMIN)
def start_upgrade(collection: Collection, wanted: schemas.NewUpgrade) -> schemas.Upgrade:
    """Starts embedding the stored photos with another extractor. The present one answers until the switch."""
    return collection.start_upgrade(wanted.extractor, switch=wanted.switch)


@router.get("/upgrade/preview", dependencies=access.ADMIN)
async def preview_upgrade(parts: Server, collection: Collection) -> schemas.Preview:
    """Accuracy with the old and the new extractor, on photos that neither was trained on."""
    return await parts.apart(collection.preview_upgrade)


@router.post("/upgrade/switch", dependencies=access.ADMIN)
def switch_extractor(
    collection: Collection,
    extractor: Annotated[str | None, Query(description="Refuse unless this id is the one on standby.")] = None,
) -> schemas.Upgrade:
    return collection.switch_extractor(extractor)


@router.post("/upgrade/base-classes", dependencies=access.ADMIN)
def add_base_classes(collection: Collection) -> schemas.Collection:
    """Teaches the classes that the collection's extractor was trained on. What is there already counts once."""
    return collection.add_base_classes()


@router.post("/upgrade/rollback", dependencies=access.ADMIN)
def roll_back_upgrade(collection: Collection) -> schemas.Upgrade:
    """Returns to the previous extractor, as soon as it has embedded what was taught since the switch."""
    return collection.roll_back()


@router.delete("/upgrade", dependencies=access.ADMIN)
def cancel_upgrade(collection: Collection) -> schemas.Upgrade:
    """Drops the standby extractor's embeddings: it cancels an upgrade or, after the switch, the way back."""
    return collection.cancel_upgrade()
