"""Receiving photos and archives into temporary files, so that an upload costs little memory until its turn."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from newkind import limits
from newkind.errors import InvalidInput, TooLarge
from newkind.handlers.envelope import Photo
from newkind.schemas import Box, describe

_IN_MEMORY_BYTES = 256 * 1024
_BOXES = TypeAdapter(list[Box | None])
_FILE = {"type": "string", "format": "binary"}


def documented(*, required: tuple[str, ...] = (), raw: bool = False, **fields: str) -> dict[str, Any]:
    """The OpenAPI description of a body that a route reads for itself. `fields` are a form's, besides the photos."""
    content: dict[str, Any] = {"application/octet-stream": {"schema": _FILE}} if raw else {}
    if required:
        box = "left,top,right,bottom as fractions: one for all photos, or one for each (empty for none)."
        properties = {name: {"type": "string", "description": text} for name, text in (fields | {"box": box}).items()}
        schema = {
            "type": "object",
            "required": required,
            "properties": properties | {"images": {"type": "array", "items": _FILE}},
        }
        content = {"multipart/form-data": {"schema": schema}} | content
    return {"requestBody": {"required": True, "content": content}}


class _Parser(MultiPartParser):
    spool_max_size = _IN_MEMORY_BYTES
    ended = False

    def on_end(self) -> None:
        self.ended = True


@dataclass(frozen=True)
class Upload:
    form: FormData
    files: list[UploadFile]
    boxes: list[Box | None]

    @property
    def size(self) -> int:
        return sum(file.size or 0 for file in self.files)

    def text(self, field: str) -> str | None:
        values = self.form.getlist(field)
        if len(values) > 1:
            raise InvalidInput(f"The form has {len(values)} `{field}` fields. Send one request for each class.")
        return str(values[0]) if values else None

    async def photos(self) -> list[Photo]:
        return [
            # A byte past the limit is enough for the worker to refuse that photo by name.
            Photo(name=_name(file, n), data=await file.read(min(file.size or 0, limits.PHOTO_BYTES + 1)), box=box)
            for n, (file, box) in enumerate(zip(self.files, self.boxes, strict=True), 1)
        ]


@asynccontextmanager
async def spooled(request: Request) -> AsyncIterator[UploadFile]:
    """The body as a file."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
        async for chunk in request.stream():
            spool.write(chunk)  # Into the page cache, which takes less time than a hop to a thread.
        size = spool.tell()
        spool.seek(0)
        yield UploadFile(cast(BinaryIO, spool), size=size, filename="The body")


@asynccontextmanager
async def received(request: Request, *, raw: bool = False) -> AsyncIterator[Upload]:
    """The photos of a multipart form or, if `raw` allows it, the one that is the body."""
    boxes = request.query_params.getlist("box")
    content_type = request.headers.get("content-type", "").lower()
    if content_type.startswith("multipart/form-data") and "boundary" in content_type:
        form = await _form(request)
        try:
            files = _files(form)
            yield Upload(form, files, _boxes(boxes + [str(box) for box in form.getlist("box")], len(files)))
        finally:
            await form.close()
    elif raw:
        async with spooled(request) as file:
            yield Upload(FormData(), [file], _boxes(boxes, 1))
    else:
        raise InvalidInput("Send a multipart form, such as: curl -F label=leek -F images=@1.jpg -F images=@2.jpg URL")


async def _form(request: Request) -> FormData:
    most = limits.PHOTOS_PER_REQUEST
    parser = _Parser(
        request.headers, request.stream(), max_files=most, max_fields=2 * most, max_part_size=limits.JSON_BYTES
    )
    try:
        form = await parser.parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise TooLarge(f"A request may hold {most} photos at most. Send the rest in another.") from None
        raise InvalidInput(
            f"The form cannot be read. {error.message} Photos go in as files: -F images=@1.jpg"
        ) from None
    if not parser.ended:
        await form.close()
        raise InvalidInput("The form is cut off: its closing boundary is missing. Send it again.")
    return form


def _files(form: FormData) -> list[UploadFile]:
    """No photo is dropped for being in the wrong field."""
    for field, value in form.multi_items():
        if isinstance(value, UploadFile) != (field == "images"):
            raise InvalidInput(f"The field {field!r} is wrong: photos, and only photos, go in as -F images=@1.jpg.")
    files = [value for value in form.getlist("images") if isinstance(value, UploadFile)]
    if not files:
        raise InvalidInput("The form has no photo. Add one or more files in the field `images`.")
    return files


def _boxes(texts: list[str], photos: int) -> list[Box | None]:
    if len(texts) not in (0, 1, photos):
        raise InvalidInput(f"There are {len(texts)} boxes for {photos} photos. Give one for all, or one for each.")
    try:
        boxes = _BOXES.validate_python([text or None for text in texts or [""]])
    except ValidationError as error:
        raise InvalidInput(f"A box is left,top,right,bottom as fractions from 0 to 1. Box {describe(error)}") from None
    return boxes * (photos // len(boxes))


def _name(file: UploadFile, place: int) -> str:
    printable = "".join(character for character in file.filename or "" if character.isprintable())
    return printable[-255:] or f"photo {place}"
