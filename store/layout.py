"""A collection's keys and the records in them. docs/storage.md describes the same for operators."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, JsonValue

from newkind.labels import label_key
from newkind.schemas import Class, CollectionSettings

COLLECTIONS = "newkind:collections"
"""Names that may exist. It lies in another Cluster slot, so a collection's own state has the last word."""
UPGRADING = "newkind:upgrading"
"""Names that may have examples to embed."""
SEEDED = "newkind:seeded"
"""Extractors whose base classes have had their one chance to enter the default collection."""
KEYS = "newkind:keys"


class Space(BaseModel, frozen=True):
    """One extractor's embeddings, which are never compared with another's."""

    extractor: str
    dimension: int


class State(BaseModel):
    active: Space
    standby: Space | None = None
    upgrade: Literal["idle", "prepare", "switch"] = "idle"
    """What to do with the standby: keep it for a rollback, embed every example with it, or also switch to it then."""
    settings: CollectionSettings = CollectionSettings()

    @property
    def spaces(self) -> list[Space]:
        return [self.active, self.standby] if self.standby else [self.active]

    @property
    def taught_spaces(self) -> list[Space]:
        """Those in which a new example needs an embedding at once, so that an upgrade can catch up."""
        return [self.active] if self.upgrade == "idle" else self.spaces


class ClassRecord(BaseModel):
    label: str
    examples: int = 0
    metadata: dict[str, JsonValue] = {}

    def public(self, class_id: str) -> Class:
        return Class(id=class_id, label=self.label, examples=self.examples, metadata=self.metadata)


class LogEntry(BaseModel):
    parent: str
    version: str
    classes: list[str]
    """The ids of the classes that the write changed."""


@dataclass(frozen=True)
class Layout:
    collection: str
    stage: str = ""
    """Set for the keys of an import that is not complete yet."""

    def key(self, *parts: str) -> str:
        return f"newkind:{{{self.collection}}}:{self.stage}" + ":".join(parts)

    @property
    def state(self) -> str:
        """Hash: format, version, and the State."""
        return self.key("state")

    @property
    def log(self) -> str:
        """Hash: a version's number to its LogEntry."""
        return self.key("log")

    @property
    def classes(self) -> str:
        """Hash: class id to ClassRecord."""
        return self.key("classes")

    @property
    def labels(self) -> str:
        """Sorted: `label_entry` of each class."""
        return self.key("labels")

    @property
    def examples(self) -> str:
        """Hash: example id to Example."""
        return self.key("examples")

    @property
    def members(self) -> str:
        """Sorted: class id:example id."""
        return self.key("members")

    @property
    def index(self) -> str:
        """Sorted: example id:class id, without "none of these"."""
        return self.key("index")

    @property
    def missing(self) -> str:
        """Set: the examples that the standby extractor has not embedded."""
        return self.key("missing")

    @property
    def photographed(self) -> str:
        """Set: the examples that have a stored photo."""
        return self.key("photographed")

    @property
    def inbox(self) -> str:
        """Sorted by expiry: digests."""
        return self.key("inbox")

    def embeddings(self, space: Space) -> str:
        """Hash: example id to packed embedding."""
        return self.key("embeddings", space.extractor)

    def sums(self, space: Space) -> str:
        """Hash: class id to the sum of its embeddings."""
        return self.key("sums", space.extractor)

    def photo(self, example_id: str) -> str:
        return self.key("photo", example_id)

    def inbox_photo(self, digest: str) -> str:
        """Hash that expires: record, photo, extractor, embedding."""
        return self.key("inbox", digest)

    def tables(self, state: State) -> list[str]:
        """Every key but the state and the photos."""
        fixed = [self.log, self.classes, self.labels, self.examples, self.members, self.index]
        vectors = [key for space in state.spaces for key in (self.embeddings(space), self.sums(space))]
        return [*fixed, self.missing, self.photographed, self.inbox, *vectors]


def label_entry(label: str, class_id: str = "") -> str:
    return f"{label_key(label)}\0{class_id}"


def starting_with(prefix: str, after: str | None = None) -> tuple[bytes, bytes]:
    """Bounds for ZRANGEBYLEX. No UTF-8 text holds the byte 0xFF."""
    return (f"({after}" if after else f"[{prefix}").encode(), f"({prefix}".encode() + b"\xff"
