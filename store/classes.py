"""Teaching, listing, renaming, merging and deleting classes. Each function runs inside `transact`."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from newkind.errors import Conflict, InvalidInput
from newkind.labels import clean_label, label_key
from newkind.schemas import NONE_OF_THESE, Box, Class, ClassChange, Classes, Example, ListedClass, Taught
from newkind.store import inbox
from newkind.store.archive import new_class_id, new_example_id
from newkind.store.layout import ClassRecord, label_entry, starting_with
from newkind.store.ledger import Embeddings, Ledger
from newkind.store.transaction import Transaction


@dataclass(frozen=True)
class Lesson:
    """One photo to teach."""

    digest: str
    name: str
    box: Box | None
    embeddings: Embeddings
    photo: bytes | None


def teach(
    tx: Transaction, label: str | None, lessons: Sequence[Lesson], metadata: dict[str, JsonValue] | None = None
) -> Taught:
    """Adds the photos to the class with that label, or to "none of these" when there is no label."""
    ledger, warnings = Ledger(tx), []
    if label is None:
        class_id = NONE_OF_THESE
        ledger.record(class_id).examples = count_none_of_these(tx)
    elif found := ledger.find(label):
        class_id = found
        if (stored := ledger.record(found).label) != clean_label(label):
            warnings.append(f"{label!r} differs from the class {stored!r} only in letter case, so it went there.")
    else:
        class_id = new_class_id()
        ledger.open(class_id, ClassRecord(label=clean_label(label)))
    record = ledger.record(class_id)
    before = record.examples
    if metadata is not None:
        record.metadata = metadata
    ids: dict[str, str] = {}
    for lesson, holders in zip(lessons, ledger.holders([lesson.digest for lesson in lessons]), strict=True):
        if lesson.digest in ids:
            continue
        ids[lesson.digest] = holders.get(class_id) or new_example_id(lesson.digest)
        if class_id not in holders:
            example = Example(id=ids[lesson.digest], class_id=class_id, name=lesson.name, box=lesson.box)
            ledger.add(example, lesson.embeddings, lesson.photo)
        for other in holders.keys() - {class_id}:
            warnings.append(
                f"{lesson.name} is also an example of {ledger.record(other).label!r}. Delete one of the two."
            )
    inbox.forget(tx, list(ids))
    ledger.settle()
    tx.commit()
    example_ids = [ids[lesson.digest] for lesson in lessons]
    return Taught(
        **vars(record.public(class_id)), example_ids=example_ids, added=record.examples - before, warnings=warnings
    )


def count_none_of_these(tx: Transaction) -> int:
    return int(tx.read("ZLEXCOUNT", tx.keys.members, *starting_with(f"{NONE_OF_THESE}:")))


def get(tx: Transaction, class_id: str) -> Class:
    return Ledger(tx).record(_ordinary(class_id)).public(class_id)


def page(tx: Transaction, limit: int, after: str | None, *, search: str = "", label: str | None = None) -> Classes:
    """Sorted by label. `search` matches anywhere in it, and `label` the whole of it."""
    bounds = starting_with(label_entry(label) if label is not None else "", after)
    if search.strip():
        wanted = label_key(search)
        every = map(bytes.decode, tx.read("ZRANGEBYLEX", tx.keys.labels, *bounds))
        entries = [entry for entry in every if wanted in entry.rpartition("\0")[0]]
    else:
        entries = [entry.decode() for entry in tx.read("ZRANGEBYLEX", tx.keys.labels, *bounds, "LIMIT", 0, limit + 1)]
    ids = [entry.rpartition("\0")[2] for entry in entries[:limit]]
    covers = tx.reads([("ZRANGEBYLEX", tx.keys.members, *starting_with(f"{id_}:"), "LIMIT", 0, 1) for id_ in ids])
    classes = [
        ListedClass(id=id_, cover=cover.decode().partition(":")[2], **vars(ClassRecord.model_validate_json(stored)))
        for id_, stored, (cover,) in zip(ids, tx.values(tx.keys.classes, ids), covers, strict=True)
    ]
    return Classes(classes=classes, next_cursor=entries[limit - 1] if len(entries) > limit else None)


def change(tx: Transaction, class_id: str, wanted: ClassChange) -> Class:
    ledger = Ledger(tx)
    record = ledger.record(_ordinary(class_id))
    if wanted.label is not None:
        if ledger.find(wanted.label) not in (None, class_id):
            raise Conflict(f"The label {wanted.label!r} is taken. Choose another, or merge the two classes.")
        record.label = clean_label(wanted.label)
    if wanted.metadata is not None:
        record.metadata = wanted.metadata
    ledger.settle()
    tx.commit()
    return record.public(class_id)


def merge(tx: Transaction, class_id: str, into: str) -> Class:
    """The class that stays keeps its label and metadata, and gains the metadata fields that it lacked."""
    if class_id == into:
        raise InvalidInput("A class cannot be merged into itself. Give another class's id as `into`.")
    ledger = Ledger(tx)
    source, target = ledger.record(_ordinary(class_id)), ledger.record(_ordinary(into))
    target.metadata = source.metadata | target.metadata
    try:
        ClassChange(metadata=target.metadata)
    except ValueError:
        raise Conflict("The two classes' metadata is too large together. Shorten it, then merge.") from None
    ledger.move(ledger.examples_of(class_id), into)
    ledger.settle()
    tx.commit()
    return target.public(into)


def delete(tx: Transaction, class_id: str) -> None:
    ledger = Ledger(tx)
    ledger.record(class_id)
    ledger.remove(ledger.examples_of(class_id))
    ledger.settle()
    tx.commit(frees_memory=True)


def _ordinary(class_id: str) -> str:
    if class_id == NONE_OF_THESE:
        raise InvalidInput('"None of these" is not a class. Its examples can be listed, moved and deleted.')
    return class_id
