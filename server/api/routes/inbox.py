"""Reviewing unknown and doubtful photos."""

from fastapi import APIRouter, Response

from newkind import schemas
from newkind.errors import InvalidInput
from newkind.server.api import access
from newkind.server.api.context import Collection, Server
from newkind.server.api.dispatch import Load
from newkind.server.api.routes.classes import JpegResponse

router = APIRouter(prefix="/v1", tags=["inbox"], dependencies=access.TEACH)


@router.get("/inbox")
async def list_inbox(parts: Server, collection: Collection) -> schemas.Inbox:
    """Empty unless the collection's `inbox` setting is on."""
    return await parts.apart(collection.inbox)


@router.get("/inbox/{id}/photo", response_class=JpegResponse)
def get_inbox_photo(collection: Collection, id: str) -> Response:
    return JpegResponse(collection.inbox_photo(id))


@router.post("/inbox/teach")
async def teach_from_inbox(parts: Server, collection: Collection, lesson: schemas.InboxLesson) -> schemas.Taught:
    """Teaches the photos, which takes them out of the inbox."""
    if ("label" in lesson.model_fields_set) == (lesson.class_id is not None):
        raise InvalidInput('Give either `label`, which is null for "none of these", or `class_id`.')
    async with parts.workers.turn(Load(len(lesson.ids))):
        return await parts.workers.call(collection.teach_from_inbox, lesson.label, lesson.ids, lesson.class_id)


@router.post("/inbox/dismiss", status_code=204)
def dismiss_from_inbox(collection: Collection, selection: schemas.InboxSelection) -> None:
    collection.dismiss_from_inbox(selection.ids)
