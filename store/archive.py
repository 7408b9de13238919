"""The export format, which docs/storage.md describes. It is written and read one example at a time."""

import base64
import io
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, JsonValue, ValidationError

from newkind import limits
from newkind.errors import BadArchive, NewerFormat, describe
from newkind.labels import NONE_OF_THESE, clean_label, label_key
from newkind.store import vectors
from newkind.store.records import ExampleRecord, StoredBox, StoredSettings, digest_of, new_id

FORMAT = 1
_HEADER, _CLASSES, _EXAMPLES, _PHOTOS = "newkind.json", "classes.jsonl", "examples.jsonl", "photos/"
_LINE_BYTES = limits.MB
_LENGTH_TOLERANCE = 0.02

Line = TypeVar("Line", bound=BaseModel)


class _AnyFormat(BaseModel):
    format: int


class ArchiveCounts(BaseModel):
    classes: int = 0
    examples: int = 0
    photos: int = 0


class Header(_AnyFormat):
    format: int = FORMAT
    extractor: str = Field(pattern=r"^[0-9a-f]{16}$")
    dimension: int = Field(gt=0, le=65536)
    settings: StoredSettings = StoredSettings()
    counts: ArchiveCounts | None = None
    """The writer fills it in. Archives of 0.1.0 have none."""


class ArchivedClass(BaseModel):
    id: str = Field(default_factory=new_id, pattern=r"^[0-9a-f]{16}$")
    label: Annotated[str, AfterValidator(clean_label)]
    metadata: dict[str, JsonValue] = {}


class _ExampleLine(BaseModel):
    id: str = Field(pattern=r"^[0-9a-f]{32}$")
    class_id: str
    name: Annotated[str, AfterValidator(lambda name: name[-limits.NAME_CHARACTERS :])]
    box: StoredBox | None
    confirmed: bool = False
    embedding: str
    photo: bool


@dataclass(frozen=True)
class ArchivedExample:
    id: str
    class_id: str
    name: str
    box: StoredBox | None
    embedding: bytes
    """As `vectors.pack` gives it."""
    photo: bytes | None
    """The stored copy."""
    confirmed: bool = False


class ArchiveWriter:
    """Takes embeddings and photos first, and the lists last. A ZIP's directory ends it, so half of one never opens."""

    def __init__(self) -> None:
        self._pipe, self._embeddings = _Pipe(), TemporaryFile()  # noqa: SIM115 - closed by __exit__
        self._zip = zipfile.ZipFile(self._pipe, "w")
        self._held: dict[str, tuple[int, bool]] = {}
        """By example id: where its embedding lies, and whether it has a photo."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._embeddings.close()
        self._zip.close()

    def __contains__(self, example_id: str) -> bool:
        return example_id in self._held

    def add(self, example_id: str, embedding: bytes, photo: bytes | None) -> None:
        self._held[example_id] = self._embeddings.tell(), photo is not None
        self._embeddings.write(embedding)
        if photo is not None:
            self._zip.writestr(_photo_name(example_id), photo)

    def drain(self) -> bytes:
        """The archive's next bytes."""
        piece, self._pipe.waiting = bytes(self._pipe.waiting), bytearray()
        return piece

    def finish(
        self, header: Header, classes: Iterable[ArchivedClass], examples: Iterable[ExampleRecord]
    ) -> Iterator[bytes]:
        """The rest of its bytes. Each example must have been added."""
        counts = ArchiveCounts()

        def lines() -> Iterator[_ExampleLine]:
            for example in examples:
                offset, has_photo = self._held[example.id]
                self._embeddings.seek(offset)
                embedding = base64.b64encode(self._embeddings.read(vectors.packed_size(header.dimension))).decode()
                counts.examples += 1
                counts.photos += has_photo
                yield _ExampleLine(**vars(example), embedding=embedding, photo=has_photo)

        counts.classes = len(listed := list(classes))
        yield from self._member(_CLASSES, listed)
        yield from self._member(_EXAMPLES, lines())
        self._zip.writestr(_HEADER, header.model_copy(update={"counts": counts}).model_dump_json(indent=2))
        self._zip.close()
        yield self.drain()

    def _member(self, name: str, lines: Iterable[BaseModel]) -> Iterator[bytes]:
        with self._zip.open(name, "w", force_zip64=True) as member:
            for line in lines:
                member.write(line.model_dump_json().encode() + b"\n")
                if len(self._pipe.waiting) > limits.MB:
                    yield self.drain()


def write(path: Path, header: Header, classes: Iterable[ArchivedClass], examples: Iterable[ArchivedExample]) -> None:
    with path.open("wb") as file, ArchiveWriter() as writer:
        records = []
        for example in examples:
            writer.add(example.id, example.embedding, example.photo)
            records.append(ExampleRecord(**vars(example)))
            file.write(writer.drain())
        file.writelines(writer.finish(header, classes, records))


class Archive:
    """An opened archive. Whatever is wrong with it comes out as BadArchive, at the latest when `examples` ends."""

    def __init__(self, file: Path | IO[bytes]) -> None:
        with damage():
            self._zip = zipfile.ZipFile(file)
            _require_modest(self._zip)
            text = self._read(_HEADER, _LINE_BYTES)
            if (version := _AnyFormat.model_validate_json(text).format) > FORMAT:
                raise NewerFormat(f"The archive has format {version}, newer than {FORMAT}. Upgrade newkind.")
            self.header = Header.model_validate_json(text)
            listed = [(entry.id, entry.label) for entry in self._lines(_CLASSES, ArchivedClass)]
            self.labels = dict(listed)
            """By class id."""
            if len(set(map(label_key, self.labels.values()))) != len(listed):
                raise ValueError("two classes share an id or a label")

    def classes(self) -> Iterator[ArchivedClass]:
        """Read again at each call, since their metadata can be large."""
        with damage():
            yield from self._lines(_CLASSES, ArchivedClass)

    def examples(self) -> Iterator[ArchivedExample]:
        seen: set[str] = set()
        counts = ArchiveCounts(classes=len(self.labels))
        with damage():
            for line in self._lines(_EXAMPLES, _ExampleLine):
                marks = {line.id, f"{digest_of(line.id)}:{line.class_id}"}
                if marks & seen or (line.class_id not in self.labels and line.class_id != NONE_OF_THESE):
                    raise ValueError(f"example {line.id} is listed twice or has no class")
                seen |= marks
                counts.examples += 1
                counts.photos += line.photo
                photo = self._read(_photo_name(line.id), limits.COPY_BYTES) if line.photo else None
                yield ArchivedExample(
                    line.id, line.class_id, line.name, line.box, self._embedding(line), photo, line.confirmed
                )
            self._require_whole(counts)

    def _embedding(self, line: _ExampleLine) -> bytes:
        packed, dimension = base64.b64decode(line.embedding, validate=True), self.header.dimension
        if len(packed) != vectors.packed_size(dimension):
            raise ValueError(f"example {line.id} has no embedding of the stated dimension")
        if abs(np.linalg.norm(vectors.unpack([packed], dimension)) - 1) > _LENGTH_TOLERANCE:
            raise ValueError(f"the embedding of example {line.id} is not of unit length")
        return packed

    def _require_whole(self, found: ArchiveCounts) -> None:
        """Where no counts are stated, the photos and the classes bear witness to the examples."""
        photos = sum(name.startswith(_PHOTOS) and name.endswith(".jpg") for name in self._zip.namelist())
        stated = self.header.counts or found.model_copy(update={"photos": photos})
        if found != stated:
            raise ValueError(f"it lists {found}, but should list {stated}")
        if found.classes and not found.examples:
            raise ValueError("it has classes but no example")

    def _read(self, name: str, most: int) -> bytes:
        if self._zip.getinfo(name).file_size > most:
            raise ValueError(f"{name} is too large")
        with self._zip.open(name) as member:
            return member.read(most + 1)

    def _lines(self, name: str, model: type[Line]) -> Iterator[Line]:
        with self._zip.open(name) as member:
            while line := member.readline(_LINE_BYTES):
                yield model.model_validate_json(line)


@contextmanager
def damage() -> Iterator[None]:
    """Whatever goes wrong within is the archive's fault. Each decompressor has exceptions of its own."""
    try:
        yield
    except (BadArchive, NewerFormat, MemoryError):
        raise
    except Exception as error:
        why = describe(error) if isinstance(error, ValidationError) else str(error)
        raise BadArchive(
            f"The archive is damaged, cut off or not a newkind export ({why.rstrip('.')}). Export or copy it again. "
            "A labels file or a folder of photos goes to `newkind teach PATH`, or in Python to `teach_dataset`."
        ) from None


def _require_modest(archive: zipfile.ZipFile) -> None:
    """Photos and embeddings hardly compress, so an archive that unpacks to far more than its size is no export."""
    packed = sum(member.compress_size for member in archive.infolist())
    most = min(limits.ARCHIVE_BYTES, limits.ARCHIVE_FREE_BYTES + limits.ARCHIVE_RATIO * packed)
    if sum(member.file_size for member in archive.infolist()) > most:
        raise ValueError(f"it unpacks to more than {most // limits.MB:,} MB, the limit for its size")


def _photo_name(example_id: str) -> str:
    return f"{_PHOTOS}{example_id}.jpg"


class _Pipe(io.RawIOBase):
    """Cannot seek, which makes zipfile write each member in one pass."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.waiting += data
        return len(data)
