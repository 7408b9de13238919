"""Adding extractors, and moving a collection from one to another."""

import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from newkind import limits, schemas
from newkind.errors import BadBundle
from newkind.handlers.envelope import Compare, Inventory
from newkind.model.bundle import Bundle
from newkind.model.extractor.bundle_store import BundleStore
from newkind.server.api import access
from newkind.server.api.context import Collection, Server
from newkind.server.api.uploads import documented, spooled
from newkind.store import upgrades

router = APIRouter(prefix="/v1", tags=["extractors and upgrades"])


@router.get("/extractors", dependencies=access.ANY_KEY)
async def list_extractors(parts: Server) -> schemas.ExtractorList:
    return await parts.workers.run(Inventory())


@router.post("/extractors", dependencies=access.SERVER_ADMIN, openapi_extra=documented(raw=True))
async def add_extractor(request: Request, parts: Server) -> schemas.ExtractorInfo:
    """Adds the bundle whose files the body holds as a ZIP."""
    async with spooled(request) as upload:
        identity = await run_in_threadpool(_unpack, upload.file, parts.library)
    listed = await parts.workers.run(Inventory(load=identity))
    return next(extractor for extractor in listed.extractors if extractor.id == identity)


@router.get("/upgrade", dependencies=access.ADMIN)
async def get_upgrade(collection: Collection) -> schemas.Upgrade:
    return await collection(upgrades.status)


@router.post("/upgrade", dependencies=access.ADMIN)
async def start_upgrade(collection: Collection, wanted: schemas.NewUpgrade) -> schemas.Upgrade:
    """Starts embedding the stored photos with another extractor. The present one answers until the switch."""
    await collection(upgrades.begin, await collection.parts.space(wanted.extractor), switch=wanted.switch)
    return await collection(upgrades.status)


@router.get("/upgrade/preview", dependencies=access.ADMIN)
async def preview_upgrade(collection: Collection) -> schemas.Preview:
    """Accuracy with the old and the new extractor, on photos that neither was trained on."""
    return await collection.parts.workers.run(Compare(collection=collection.name))


@router.post("/upgrade/switch", dependencies=access.ADMIN)
async def switch_extractor(collection: Collection) -> schemas.Upgrade:
    await collection(upgrades.switch)
    return await collection(upgrades.status)


@router.post("/upgrade/rollback", dependencies=access.ADMIN)
async def roll_back_upgrade(collection: Collection) -> schemas.Upgrade:
    """Returns to the previous extractor, as soon as it has embedded what was taught since the switch."""
    if standby := await collection(lambda tx: tx.state.standby):
        await collection.parts.space(standby.extractor)
    await collection(upgrades.roll_back)
    return await collection(upgrades.status)


@router.delete("/upgrade", dependencies=access.ADMIN)
async def cancel_upgrade(collection: Collection) -> schemas.Upgrade:
    """Drops the standby extractor's embeddings: it cancels an upgrade or, after the switch, the way back."""
    await collection(upgrades.cancel)
    return await collection(upgrades.status)


def _unpack(file: IO[bytes], library: BundleStore) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > limits.BUNDLE_BYTES:
                    raise ValueError
                archive.extractall(scratch)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            raise BadBundle("The body is not a whole ZIP of a bundle's files, or unpacks past the limit.") from None
        return library.add(Bundle.open(Path(scratch))).identity
