"""Collections as wholes: create, configure, delete, export and import."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from newkind import schemas
from newkind.handlers.envelope import Inventory
from newkind.schemas import CollectionName
from newkind.server.api import access
from newkind.server.api.access import Caller, permit
from newkind.server.api.context import Collection, Page, Server, Target
from newkind.server.api.uploads import documented, spooled
from newkind.store import collections, transfer
from newkind.store.archive import Archive

router = APIRouter(prefix="/v1", tags=["collections"])


class Zip(StreamingResponse):
    media_type = "application/zip"


@router.get("/collections")
def list_collections(parts: Server, key: Caller, page: Page) -> schemas.Collections:
    """Those that the key may use."""
    return page.sealed(collections.page(parts.database, page.limit, page.after, key.collections))


@router.post("/collections")
async def create_collection(parts: Server, key: Caller, wanted: schemas.NewCollection) -> schemas.Collection:
    permit(key, "admin", wanted.name)
    collection = Target(parts, wanted.name)
    await collection(collections.create, await parts.space(wanted.extractor), wanted.settings)
    return await collection(collections.get)


@router.get("/collections/{name}")
async def get_collection(parts: Server, key: Caller, name: CollectionName) -> schemas.Collection:
    permit(key, "classify", name)
    return await Target(parts, name)(collections.get)


@router.patch("/collections/{name}")
async def configure_collection(
    parts: Server, key: Caller, name: CollectionName, changes: schemas.CollectionSettings
) -> schemas.Collection:
    """Changes the settings that the body names, and keeps the others."""
    permit(key, "admin", name)
    await Target(parts, name)(collections.configure, changes.model_dump(exclude_unset=True))
    return await Target(parts, name)(collections.get)


@router.delete("/collections/{name}", status_code=204)
def delete_collection(parts: Server, key: Caller, name: CollectionName) -> None:
    permit(key, "admin", name)
    collections.delete(parts.database, name)


@router.get("/export", dependencies=access.ADMIN, response_class=Zip)
def export_collection(collection: Collection) -> Zip:
    """The whole collection as one archive."""
    disposition = {"Content-Disposition": f'attachment; filename="{collection.name}.zip"'}
    return Zip(transfer.export(collection.parts.database, collection.name), headers=disposition)


@router.post("/import", dependencies=access.ADMIN, openapi_extra=documented(raw=True))
async def import_collection(
    request: Request,
    collection: Collection,
    replace: Annotated[bool, Query(description="Delete what the collection holds now.")] = False,
) -> schemas.Imported:
    """Fills a new or empty collection from the archive that is the body, all or nothing."""
    async with spooled(request) as upload:
        archive = await run_in_threadpool(Archive, upload.file)
        available = [each.id for each in (await collection.parts.workers.run(Inventory())).extractors]
        await run_in_threadpool(transfer.restore, collection.parts.database, collection.name, archive, replace=replace)
    missing = (
        f"The extractor {archive.header.extractor} is not on this server, so the collection cannot answer yet. "
        "Add its bundle with `newkind extractors add BUNDLE`, or choose another with `newkind upgrade`."
    )
    warnings = [] if archive.header.extractor in available else [missing]
    return schemas.Imported(**vars(await collection(collections.get)), warnings=warnings)
