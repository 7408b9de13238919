"""Reviewing unknown and doubtful photos."""

from fastapi import APIRouter, Response

from newkind import schemas
from newkind.handlers.envelope import GroupInbox, Photo, Teach
from newkind.server.api import access
from newkind.server.api.context import Collection
from newkind.server.api.routes.classes import Jpeg
from newkind.store import inbox

router = APIRouter(prefix="/v1", tags=["inbox"], dependencies=access.TEACH)


@router.get("/inbox")
async def list_inbox(collection: Collection) -> schemas.Inbox:
    """Empty unless the collection's `inbox` setting is on."""
    return await collection.parts.workers.run(GroupInbox(collection=collection.name))


@router.get("/inbox/{id}/photo", response_class=Jpeg)
async def get_inbox_photo(collection: Collection, id: str) -> Response:
    ((_, photo),) = await collection(inbox.photos, [id])
    return Jpeg(photo)


@router.post("/inbox/teach")
async def teach_from_inbox(collection: Collection, lesson: schemas.InboxLesson) -> schemas.Taught:
    """Teaches the photos, which takes them out of the inbox."""
    stored = await collection(inbox.photos, lesson.ids)
    photos = [Photo(name=record.name, data=data, box=record.box, digest=record.id) for record, data in stored]
    async with collection.parts.workers.turn(len(photos)):
        return await collection.parts.workers.send(Teach(collection=collection.name, label=lesson.label, photos=photos))


@router.post("/inbox/dismiss", status_code=204)
async def dismiss_from_inbox(collection: Collection, selection: schemas.InboxSelection) -> None:
    await collection(inbox.dismiss, selection.ids)
