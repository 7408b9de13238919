"""Classifying and teaching."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import TypeAdapter, ValidationError

from newkind import schemas
from newkind.errors import InvalidInput
from newkind.handlers.envelope import Classify, Teach
from newkind.labels import clean_label
from newkind.server.api import access
from newkind.server.api.context import Collection
from newkind.server.api.uploads import Upload, documented, received

router = APIRouter(tags=["classify and teach"])

_METADATA: TypeAdapter[schemas.Metadata] = TypeAdapter(schemas.Metadata)


@router.post("/v1/classify", dependencies=access.CLASSIFY, openapi_extra=documented(required=("images",), raw=True))
async def classify(
    request: Request,
    collection: Collection,
    top_k: Annotated[schemas.TopK, Query(description="How many candidates to list.")] = 3,
    box: Annotated[str | None, Query(description="left,top,right,bottom as fractions of the photo.")] = None,
    only: Annotated[list[str] | None, Query(description="Answer only with these labels.")] = None,
    answer_rate: Annotated[schemas.AnswerRate | None, Query(description="In place of the collection's.")] = None,
    explain: Annotated[bool, Query(description="Add the nearest examples and a heat map.")] = False,
    inbox: Annotated[bool, Query(description="false keeps the photos out of the collection's inbox.")] = True,
) -> schemas.Results:
    """Classifies the photo that is the body, or each photo of a form. Among several, a bad one gets an error entry."""
    workers = collection.parts.workers
    workers.require_room()
    async with received(request, raw=True) as upload:
        if stray := sorted(set(upload.form) - {"images", "box", "label"}):
            raise InvalidInput(f"The form has a field {stray[0]!r}. Options go in the query: /v1/classify?top_k=5.")
        options = {"top_k": top_k, "only": only, "answer_rate": answer_rate, "explain": explain, "inbox": inbox}

        async def read() -> Classify:
            return Classify.model_validate({"collection": collection.name, "photos": await upload.photos(), **options})

        reply = await workers.classify(read, len(upload.files), upload.size)
    for result in reply.results:
        answer = "error" if isinstance(result, schemas.Failure) else "unknown" if result.label is None else "known"
        collection.parts.metrics.answers.labels(answer).inc()
    return reply


@router.post(
    "/v1/classes",
    dependencies=access.TEACH,
    openapi_extra=documented(required=("label", "images"), label="The class's name.", metadata="A JSON object."),
)
async def teach(request: Request, collection: Collection) -> schemas.Taught:
    """Creates the class or adds to it, all or nothing. A photo that the class holds already counts once."""
    collection.parts.workers.require_room()
    async with received(request) as upload:
        label, text = upload.text("label"), upload.text("metadata")
        if label is None:
            raise InvalidInput("The form has no `label`. Name the class, such as: -F 'label=oat milk'")
        try:
            metadata = _METADATA.validate_json(text) if text else None
        except ValidationError as error:
            raise InvalidInput(f"`metadata` must be a JSON object: {schemas.describe(error)}") from None
        return await _teach(collection, upload, clean_label(label), metadata)


@router.post("/v1/none-of-these", dependencies=access.TEACH, openapi_extra=documented(required=("images",)))
async def teach_none_of_these(request: Request, collection: Collection) -> schemas.Taught:
    """Teaches photos that belong to no class, so that their like is answered as unknown."""
    collection.parts.workers.require_room()
    async with received(request) as upload:
        return await _teach(collection, upload, None, None)


async def _teach(
    collection: Collection, upload: Upload, label: str | None, metadata: schemas.Metadata | None
) -> schemas.Taught:
    if stray := sorted(set(upload.form) - {"images", "box", *(("label", "metadata") if label else ())}):
        raise InvalidInput(f"The form has a field {stray[0]!r}. The collection goes in the query: ?collection=NAME.")
    workers = collection.parts.workers
    async with workers.turn(len(upload.files), upload.size):
        photos = await upload.photos()
        return await workers.send(Teach(collection=collection.name, label=label, photos=photos, metadata=metadata))
