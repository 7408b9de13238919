"""The quality report, and the inbox sorted into groups."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from newkind import schemas
from newkind.errors import NothingTaught
from newkind.handlers.envelope import Assess, GroupInbox
from newkind.handlers.resources import Resources, trained_on
from newkind.model.analysis import quality
from newkind.model.analysis.grouping import group
from newkind.model.arrays import Floats, Indices
from newkind.model.head.head import NEGATIVES
from newkind.schemas import NONE_OF_THESE, ClassName, Example
from newkind.store import examples, inbox, vectors
from newkind.store.archive import digest_of
from newkind.store.layout import Space
from newkind.store.transaction import Transaction, transact

JUDGED = 20_000
"""The most examples that cross-validation looks at."""
_FINDINGS = 200


@dataclass(frozen=True)
class Labelled:
    """Examples with an embedding in each of some spaces. `classes` holds places in `class_ids`."""

    ids: list[str]
    class_ids: list[str]
    classes: Indices
    embeddings: list[Floats]

    @classmethod
    def read(cls, tx: Transaction, index: Sequence[tuple[str, str]], spaces: Sequence[Space]) -> "Labelled":
        """Leaves out what was deleted since `index` was read."""
        owners = dict(index[:JUDGED])
        found = [examples.embeddings(tx, space, list(owners)) for space in spaces]
        ids = [id_ for id_ in owners if all(id_ in rows for rows in found)]
        if not ids:
            raise NothingTaught(f"Nothing has been taught in the collection {tx.keys.collection!r} yet.")
        class_ids, classes = np.unique([owners[id_] for id_ in ids], return_inverse=True)
        return cls(ids, class_ids.tolist(), classes, [np.stack([rows[id_] for id_ in ids]) for rows in found])


def assess(resources: Resources, request: Assess) -> schemas.Report:
    view = resources.view(request.collection)
    records = dict(zip(view.contents.class_ids, view.contents.classes, strict=True))
    labels = {class_id: record.label for class_id, record in records.items()} | {NONE_OF_THESE: "none of these"}
    tx, index, negatives = transact(
        resources.database,
        view.name,
        lambda tx: (tx, examples.index(tx), examples.ids_in(tx, NONE_OF_THESE, NEGATIVES)),
    )
    index = [entry for entry in index if entry[1] in records]
    taught = Labelled.read(tx, index, [view.state.active])
    seen = trained_on(taught.ids, view.extractor.bundle)
    found = quality.assess(taught.embeddings[0], taught.classes, view.extractor.references, seen)
    names = [ClassName(id=class_id, label=labels[class_id]) for class_id in taught.class_ids]

    same_photos = groupby(sorted([id_ for id_, _ in index] + negatives), digest_of)
    shared = [ids for _, same in same_photos if len(ids := list(same)) > 1][:_FINDINGS]
    suspects = found.suspects[:_FINDINGS]
    wanted = [taught.ids[suspect.example] for suspect in suspects] + [id_ for ids in shared for id_ in ids]
    stored = map(Example.model_validate_json, filter(None, tx.lasting_values(tx.keys.examples, wanted)))
    details = {example.id: example for example in stored if example.class_id in labels}
    needs = {"more": "more photos", "variety": "more varied photos", None: None}
    rows = [
        schemas.ClassQuality.model_validate(
            vars(name) | {"examples": records[name.id].examples, "accuracy": row.accuracy, "needs": needs[row.needs]}
        )
        for name, row in zip(names, found.classes, strict=True)
    ]
    return schemas.Report(
        accuracy=found.accuracy,
        judged=found.judged,
        classes=sorted(rows, key=lambda row: (row.accuracy or 0, row.label)),
        confused=[
            schemas.Confusion(first=names[pair.actual], second=names[pair.predicted], photos=pair.count)
            for pair in found.confusions[:_FINDINGS]
        ],
        duplicate_classes=[
            schemas.Twins(first=names[pair.first], second=names[pair.second]) for pair in found.duplicates[:_FINDINGS]
        ],
        suspects=[
            schemas.Suspect(
                example=details[taught.ids[suspect.example]],
                taught_as=names[taught.classes[suspect.example]],
                looks_like=None if suspect.suggested is None else names[suspect.suggested],
            )
            for suspect in suspects
            if taught.ids[suspect.example] in details
        ],
        shared_photos=[
            schemas.SharedPhoto(examples=copies, labels=[labels[copy.class_id] for copy in copies])
            for ids in shared
            if len(copies := [details[id_] for id_ in ids if id_ in details]) > 1
        ],
    )


def group_inbox(resources: Resources, request: GroupInbox) -> schemas.Inbox:
    space, entries = transact(resources.database, request.collection, lambda tx: (tx.state.active, inbox.entries(tx)))
    current = [entry for entry in entries if entry.extractor == space.extractor]
    groups = defaultdict(list)
    if current:
        try:
            view = resources.view(request.collection)
            head = view.head if view.state.active == space else None
        except NothingTaught:
            head = None
        embeddings = vectors.unpack([entry.embedding for entry in current], space.dimension)
        for entry, index in zip(current, group(embeddings, head), strict=True):
            groups[index].append(entry.record)
    # Photos from before an upgrade cannot be compared with the rest, so each stands alone.
    earlier = [[entry.record] for entry in entries if entry.extractor != space.extractor]
    return schemas.Inbox(groups=sorted(groups.values(), key=len, reverse=True) + earlier)
