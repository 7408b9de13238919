"""The operations that workers carry out, in the one form that both engines carry."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

import msgpack
from pydantic import BaseModel, Field, TypeAdapter

from newkind import limits, schemas
from newkind.schemas import AnswerRate, Box, CollectionName, Metadata, TopK

ENVELOPE_HEADER = "X-Newkind-Envelope"
SECRET_HEADER = "X-Newkind-Secret"

Reply = TypeVar("Reply", bound=BaseModel)


class Photo(BaseModel):
    name: str
    data: bytes = Field(repr=False)
    box: Box | None = None
    digest: str | None = None
    """Set when `data` is a stored copy: the digest of its original."""


Photos = Annotated[list[Photo], Field(min_length=1, max_length=limits.PHOTOS_PER_REQUEST)]


class Operation(BaseModel, Generic[Reply]):
    reply: ClassVar[type[BaseModel]]
    collection: CollectionName = schemas.DEFAULT_COLLECTION


class Classify(Operation[schemas.Results]):
    reply = schemas.Results
    kind: Literal["classify"] = "classify"
    photos: Photos
    top_k: TopK = 3
    only: list[str] | None = None
    answer_rate: AnswerRate | None = None
    explain: bool = False
    inbox: bool = True


class Teach(Operation[schemas.Taught]):
    reply = schemas.Taught
    kind: Literal["teach"] = "teach"
    label: str | None
    """None stands for "none of these"."""
    photos: Photos
    metadata: Metadata | None = None


class Assess(Operation[schemas.Report]):
    reply = schemas.Report
    kind: Literal["assess"] = "assess"


class GroupInbox(Operation[schemas.Inbox]):
    reply = schemas.Inbox
    kind: Literal["group"] = "group"


class Reembed(Operation[schemas.Upgrade]):
    """Takes an upgrade a few photos further."""

    reply = schemas.Upgrade
    kind: Literal["reembed"] = "reembed"


class Compare(Operation[schemas.Preview]):
    reply = schemas.Preview
    kind: Literal["compare"] = "compare"


class Inventory(Operation[schemas.ExtractorList]):
    """Lists the extractors, and fails unless the worker could classify now."""

    reply = schemas.ExtractorList
    kind: Literal["inventory"] = "inventory"
    load: schemas.ExtractorId | None = None
    """An extractor that must load, besides the default."""


class Outcome(BaseModel):
    status: int
    body: str
    """JSON: the operation's reply, or a Failure."""
    seconds: dict[str, float] = {}
    """By stage."""


_OPERATIONS = TypeAdapter(
    list[Annotated[Classify | Teach | Assess | GroupInbox | Reembed | Compare | Inventory, Field(discriminator="kind")]]
)
OUTCOMES = TypeAdapter(list[Outcome])
"""The reply to an envelope: one for each of its operations, or a single failure if it could not be opened."""


def encode(operations: Sequence[Operation[Any]]) -> bytes:
    packed: bytes = msgpack.packb([operation.model_dump() for operation in operations])
    return packed


def decode(data: bytes) -> list[Operation[Any]]:
    return [*_OPERATIONS.validate_python(msgpack.unpackb(data))]
