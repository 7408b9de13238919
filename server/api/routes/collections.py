"""Collections as wholes: create, configure, delete, export and import."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import iterate_in_threadpool, run_in_threadpool
from fastapi.responses import StreamingResponse

from newkind import limits, schemas
from newkind.core import revisions
from newkind.errors import Overloaded
from newkind.schemas import CollectionName
from newkind.server.api import access, etags
from newkind.server.api.access import Caller, permit
from newkind.server.api.context import Collection, Page, Server
from newkind.server.api.uploads import RAW_BODY, spooled
from newkind.store.archive import Archive

router = APIRouter(prefix="/v1", tags=["collections"])

_PIECE_BYTES = 256 * 1024


class ZipResponse(StreamingResponse):
    media_type = "application/zip"


@router.get("/collections")
def list_collections(parts: Server, key: Caller, page: Page) -> schemas.Collections:
    """Those that the key may use."""
    return page.sealed(parts.service.collections(page.limit, page.after, key.collections))


@router.post("/collections")
def create_collection(parts: Server, key: Caller, wanted: schemas.NewCollection) -> schemas.Collection:
    permit(key, "admin", wanted.name)
    return parts.service.collection(wanted.name).create(wanted.extractor, wanted.settings)


@router.get("/collections/{name}")
def get_collection(parts: Server, key: Caller, name: CollectionName, response: Response) -> schemas.Collection:
    permit(key, "classify", name)
    return _tagged(response, parts.service.collection(name).describe())


@router.patch("/collections/{name}")
def configure_collection(
    parts: Server,
    key: Caller,
    name: CollectionName,
    changes: schemas.CollectionSettings,
    expected: etags.IfMatch,
    response: Response,
) -> schemas.Collection:
    """Changes the settings that the body names, and keeps the others."""
    permit(key, "admin", name)
    return _tagged(response, parts.service.collection(name).configure(changes, expected))


@router.delete("/collections/{name}", status_code=204)
def delete_collection(parts: Server, key: Caller, name: CollectionName, expected: etags.IfMatch) -> None:
    permit(key, "admin", name)
    parts.service.delete_collection(name, expected)


def _tagged(response: Response, found: schemas.Collection) -> schemas.Collection:
    etags.tag(response, revisions.of_settings(found.settings))
    return found


async def _place_among_exports(parts: Server) -> AsyncIterator[None]:
    if parts.exports.locked():
        raise Overloaded(f"{limits.EXPORTS_AT_ONCE} exports are running already. Try again shortly.")
    async with parts.exports:
        yield


@router.get("/export", dependencies=[*access.ADMIN, Depends(_place_among_exports)], response_class=ZipResponse)
def export_collection(collection: Collection) -> ZipResponse:
    """The whole collection as one archive. If it cannot be whole, the connection breaks before the archive's end."""
    disposition = {"Content-Disposition": f'attachment; filename="{collection.name}.zip"'}
    return ZipResponse(_in_pieces(collection.export()), headers=disposition)


@router.post("/import", dependencies=access.ADMIN, openapi_extra=RAW_BODY)
async def import_collection(
    request: Request,
    collection: Collection,
    replace: Annotated[bool, Query(description="Delete what the collection holds now.")] = False,
) -> schemas.Imported:
    """Fills a new or empty collection from the archive that is the body, all or nothing."""
    async with spooled(request) as body:
        return await run_in_threadpool(lambda: collection.import_(Archive(body), replace=replace))


async def _in_pieces(stream: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Small ones, since the limit on a pause applies to each."""
    async for data in iterate_in_threadpool(stream):
        for start in range(0, len(data), _PIECE_BYTES):
            yield data[start : start + _PIECE_BYTES]
