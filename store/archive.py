"""The export format, which docs/collections.md describes. It is written and read one example at a time."""

import base64
import io
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from newkind import limits
from newkind.errors import BadArchive, InvalidInput, NewerFormat
from newkind.labels import clean_label, label_key
from newkind.schemas import NONE_OF_THESE, Box, CollectionSettings, ExtractorId, Metadata, describe
from newkind.store import vectors

FORMAT = 1
_HEADER, _CLASSES, _EXAMPLES = "newkind.json", "classes.jsonl", "examples.jsonl"
_DIGEST_LENGTH = 24
_LINE_BYTES = limits.MB
_COPY_BYTES = 16 * limits.MB

Line = TypeVar("Line", bound=BaseModel)


def new_class_id() -> str:
    return secrets.token_hex(8)


def new_example_id(digest: str) -> str:
    """Ids sort by the photo's digest, which makes the head's sample independent of the order of teaching."""
    return digest + secrets.token_hex(4)


def digest_of(example_id: str) -> str:
    return example_id[:_DIGEST_LENGTH]


class _Versioned(BaseModel):
    format: int


class Header(_Versioned):
    format: int = FORMAT
    extractor: ExtractorId
    dimension: int = Field(gt=0, le=65536)
    settings: CollectionSettings = CollectionSettings()


class ArchivedClass(BaseModel):
    id: str = Field(default_factory=new_class_id, pattern=r"^[0-9a-f]{16}$")
    label: Annotated[str, AfterValidator(clean_label)]
    metadata: Metadata = {}


class _ExampleLine(BaseModel):
    id: str = Field(pattern=r"^[0-9a-f]{32}$")
    class_id: str
    name: str = Field(max_length=255)
    box: Box | None
    embedding: str
    photo: bool


@dataclass(frozen=True)
class ArchivedExample:
    id: str
    class_id: str
    name: str
    box: Box | None
    embedding: bytes
    """As `vectors.pack` gives it."""
    photo: bytes | None
    """The stored copy."""


def stream(header: Header, classes: Iterable[ArchivedClass], examples: Iterable[ArchivedExample]) -> Iterator[bytes]:
    """The archive's bytes, piece by piece. The ZIP directory comes last, so a stream that broke off never opens."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive, TemporaryFile() as lines:
        archive.writestr(_HEADER, header.model_dump_json(indent=2))
        archive.writestr(_CLASSES, "".join(f"{entry.model_dump_json()}\n" for entry in classes))
        for example in examples:
            encoded = {"embedding": base64.b64encode(example.embedding), "photo": example.photo is not None}
            lines.write(_ExampleLine.model_validate(vars(example) | encoded).model_dump_json().encode() + b"\n")
            if example.photo is not None:
                archive.writestr(_photo_name(example.id), example.photo)
            if len(pipe.waiting) > limits.MB:
                yield pipe.drain()
        lines.seek(0)
        with archive.open(_EXAMPLES, "w", force_zip64=True) as member:
            while piece := lines.read(limits.MB):
                member.write(piece)
                yield pipe.drain()
    yield pipe.drain()


def write(path: Path, header: Header, classes: Iterable[ArchivedClass], examples: Iterable[ArchivedExample]) -> None:
    with path.open("wb") as file:
        file.writelines(stream(header, classes, examples))


class Archive:
    """An opened archive. Whatever is wrong with it comes out as BadArchive, at the latest when `examples` ends."""

    def __init__(self, file: Path | IO[bytes]) -> None:
        with _damage():
            self._zip = zipfile.ZipFile(file)
            if sum(member.file_size for member in self._zip.infolist()) > limits.ARCHIVE_BYTES:
                raise ValueError(f"it unpacks to more than {limits.ARCHIVE_BYTES // limits.MB:,} MB")
            text = self._read(_HEADER, _LINE_BYTES)
            if (version := _Versioned.model_validate_json(text).format) > FORMAT:
                raise NewerFormat(f"The archive has format {version}, newer than {FORMAT}. Upgrade newkind.")
            self.header = Header.model_validate_json(text)
            listed = list(self._lines(_CLASSES, ArchivedClass))
            self.classes = {entry.id: entry for entry in listed}
            if len({label_key(entry.label) for entry in self.classes.values()}) != len(listed):
                raise ValueError("two classes share an id or a label")

    def examples(self) -> Iterator[ArchivedExample]:
        seen: set[str] = set()
        with _damage():
            for line in self._lines(_EXAMPLES, _ExampleLine):
                embedding = base64.b64decode(line.embedding, validate=True)
                marks = {line.id, digest_of(line.id) + ":" + line.class_id}
                if marks & seen or (line.class_id not in self.classes and line.class_id != NONE_OF_THESE):
                    raise ValueError(f"example {line.id} is listed twice or has no class")
                if len(embedding) != vectors.packed_size(self.header.dimension) or not any(embedding):
                    raise ValueError(f"example {line.id} has no embedding of the stated dimension")
                seen |= marks
                photo = self._read(_photo_name(line.id), _COPY_BYTES) if line.photo else None
                yield ArchivedExample(line.id, line.class_id, line.name, line.box, embedding, photo)

    def _read(self, name: str, most: int) -> bytes:
        if self._zip.getinfo(name).file_size > most:
            raise ValueError(f"{name} is too large")
        with self._zip.open(name) as member:
            return member.read(most + 1)

    def _lines(self, name: str, model: type[Line]) -> Iterator[Line]:
        with self._zip.open(name) as member:
            while line := member.readline(_LINE_BYTES):
                yield model.model_validate_json(line)


def _photo_name(example_id: str) -> str:
    return f"photos/{example_id}.jpg"


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        KeyError,
        ValueError,
        RuntimeError,
        InvalidInput,
    ) as error:
        why = describe(error) if isinstance(error, ValidationError) else str(error)
        raise BadArchive(
            f"The archive is damaged, cut off or not a newkind export ({why.rstrip('.')}). Export or copy it again."
        ) from None


class _Pipe(io.RawIOBase):
    """Cannot seek, which makes zipfile write each member in one pass."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.waiting += data
        return len(data)

    def drain(self) -> bytes:
        piece, self.waiting = bytes(self.waiting), bytearray()
        return piece
