"""Looking at classes and examples, and correcting them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from newkind import schemas
from newkind.handlers.envelope import Assess
from newkind.server.api import access
from newkind.server.api.context import Collection, Page
from newkind.store import classes, examples

router = APIRouter(prefix="/v1", tags=["classes and examples"])


class Jpeg(Response):
    media_type = "image/jpeg"


@router.get("/classes", dependencies=access.CLASSIFY)
async def list_classes(
    collection: Collection,
    page: Page,
    search: Annotated[str, Query(description="Part of a label, in any letter case.")] = "",
    label: Annotated[str | None, Query(description="A whole label.")] = None,
) -> schemas.Classes:
    """The classes, sorted by label."""
    return page.sealed(await collection(classes.page, page.limit, page.after, search=search, label=label))


@router.get("/classes/{id}", dependencies=access.CLASSIFY)
async def get_class(collection: Collection, id: str) -> schemas.Class:
    return await collection(classes.get, id)


@router.patch("/classes/{id}", dependencies=access.TEACH)
async def change_class(collection: Collection, id: str, change: schemas.ClassChange) -> schemas.Class:
    """Renames the class or replaces its metadata. A label that another class has is refused."""
    return await collection(classes.change, id, change)


@router.post("/classes/{id}/merge", dependencies=access.TEACH)
async def merge_class(collection: Collection, id: str, merge: schemas.Merge) -> schemas.Class:
    """Moves all of the class's examples to another, and deletes it."""
    return await collection(classes.merge, id, merge.into)


@router.delete("/classes/{id}", dependencies=access.TEACH, status_code=204)
async def delete_class(collection: Collection, id: str) -> None:
    await collection(classes.delete, id)


@router.get("/examples", dependencies=access.TEACH)
async def list_examples(
    collection: Collection,
    page: Page,
    class_id: Annotated[str | None, Query(description='One class\'s; `none` for "none of these".')] = None,
) -> schemas.Examples:
    return page.sealed(await collection(examples.page, page.limit, page.after, class_id))


@router.get("/examples/{id}", dependencies=access.TEACH)
async def get_example(collection: Collection, id: str) -> schemas.Example:
    return await collection(examples.get, id)


@router.get("/examples/{id}/photo", dependencies=access.TEACH, response_class=Jpeg)
async def get_example_photo(collection: Collection, id: str) -> Response:
    """The stored copy: the whole photo, reduced, without camera data."""
    return Jpeg(await collection(examples.photo, id))


@router.patch("/examples/{id}", dependencies=access.TEACH)
async def move_example(collection: Collection, id: str, move: schemas.Move) -> schemas.Example:
    """A class that loses its last example is deleted."""
    return await collection(examples.move, id, move.class_id)


@router.delete("/examples/{id}", dependencies=access.TEACH, status_code=204)
async def delete_example(collection: Collection, id: str) -> None:
    """A class that loses its last example is deleted."""
    await collection(examples.delete, id)


@router.get("/report", dependencies=access.TEACH)
async def report(collection: Collection) -> schemas.Report:
    """Accuracy by class, and the classes and examples that need attention."""
    return await collection.parts.workers.run(Assess(collection=collection.name))
