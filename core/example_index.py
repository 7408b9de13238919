"""Finding the examples nearest to a photo among all of a collection's, where the head itself holds only a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from newkind.model import sketches
from newkind.model.arrays import Floats, Indices
from newkind.model.sketches import Sketches
from newkind.store import vectors
from newkind.store.interface import CollectionStore, pages
from newkind.store.records import Member, Space

Ids = NDArray[np.bytes_]

_NEAREST = 16


def packed_ids(ids: Sequence[str]) -> Ids:
    return np.array(ids, "S32")


def embeddings_of(stored: CollectionStore, space: Space, ids: Sequence[str]) -> tuple[list[str], Floats]:
    """The ids that have not been deleted in the meantime, and their (n, dimension) embeddings."""
    found = {id_: row for id_, row in zip(ids, stored.embeddings(space, ids), strict=True) if row}
    return list(found), vectors.unpack(list(found.values()), space.dimension)


@dataclass(frozen=True)
class ExampleIndex:
    """n examples, class after class, in 64 bytes each."""

    members: Mapping[str, Ids]
    """What it was built from, by class id."""
    ends: Indices
    """Where each class's examples end."""
    class_ids: list[str]
    ids: Ids
    sketches: Sketches

    @classmethod
    def of(
        cls, members: Mapping[str, Ids], stored: CollectionStore, space: Space, earlier: "ExampleIndex | None"
    ) -> "ExampleIndex":
        """Reads only the embeddings that the `earlier` index has not seen."""
        old = earlier or cls({}, np.empty(0, np.intp), [], packed_ids([]), np.empty((sketches.WORDS, 0), np.uint64))
        same = [members.get(class_id) is old.members[class_id] for class_id in old.class_ids]
        kept = np.repeat(np.array(same, bool), np.diff(old.ends, prepend=0))
        unchanged = [class_id for class_id, stays in zip(old.class_ids, same, strict=True) if stays]
        changed = [class_id for class_id, ids in members.items() if ids is not old.members.get(class_id)]

        ids = np.concatenate([packed_ids([]), *(members[class_id] for class_id in changed)])
        fresh = np.zeros((sketches.WORDS, len(ids)), np.uint64)
        _, here, there = np.intersect1d(ids, old.ids[~kept], assume_unique=True, return_indices=True)
        fresh[:, here] = old.sketches[:, ~kept][:, there]
        for page in pages(np.setdiff1d(np.arange(len(ids)), here).tolist()):
            places = {ids[place].decode(): place for place in page}
            found, embeddings = embeddings_of(stored, space, list(places))
            fresh[:, [places[id_] for id_ in found]] = sketches.of(embeddings)

        class_ids = unchanged + changed
        ends = np.cumsum([len(members[class_id]) for class_id in class_ids])
        joined = np.concatenate([old.sketches.compress(kept, 1), fresh], 1)
        return cls(members, ends, class_ids, np.concatenate([old.ids[kept], ids]), joined)

    def nearest(self, embedding: Floats) -> list[Member]:
        """Ties go by id, and so does the list, so that the order of teaching leaves no trace."""
        places, bits = sketches.nearest(self.sketches, embedding, _NEAREST)
        places = places[np.lexsort((self.ids[places], bits))[:_NEAREST]]
        owners = np.searchsorted(self.ends, places, "right")
        found = {self.ids[place].decode(): self.class_ids[owner] for place, owner in zip(places, owners, strict=True)}
        return [Member(found[id_], id_) for id_ in sorted(found)]
