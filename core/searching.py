"""Embeddings for other uses: as they are, to find like examples, and to sort unlabelled photos into groups."""

import base64
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from newkind import caller, limits
from newkind.core.base import CollectionBase
from newkind.core.budgets import require_within_limits
from newkind.core.collection_cache import nothing_taught
from newkind.core.example_index import embeddings_of
from newkind.core.extractors import space_of
from newkind.errors import InvalidInput, NothingTaught, TooLarge, Unavailable
from newkind.model.analysis import grouping
from newkind.model.arrays import Floats, unit
from newkind.model.head.evidence import members
from newkind.model.imaging.regions import PhotoInput, stacked
from newkind.schemas import Embeddings, Groups, Similar, SimilarExample, Ungrouped
from newkind.store.interface import Transaction, pages
from newkind.store.records import Space

_SEARCHED_AT_ONCE = 5000


class Searching(CollectionBase):
    def embed(self, photos: list[PhotoInput]) -> Embeddings:
        """With the collection's extractor, or the one that it would get."""
        require_within_limits(photos)
        extractor = self.extractors.of(self.stored.read(_active))
        regions = [region for photo in photos for region in photo.cut(extractor.framing)]
        rows = extractor.embed(stacked(regions, extractor.framing))
        return Embeddings(extractor=space_of(extractor.bundle).extractor, embeddings=rows.tolist())

    def similar(self, queries: Embeddings, top_k: int) -> Similar:
        """For each row of `embed`, the nearest of all the classes' examples by plain cosine."""
        if len(queries.embeddings) * top_k > limits.SIMILAR_EXAMPLES:
            raise TooLarge(f"A reply may list {limits.SIMILAR_EXAMPLES:,} examples. Lower top_k, or send fewer photos.")
        state, listed = self.stored.read(lambda tx: (tx.found, tx.by_digest()))
        if not (state and listed):
            raise nothing_taught(self.name)
        if state.active.extractor != queries.extractor:
            raise Unavailable("The collection has just changed its extractor. Try again.")
        rows = np.array(queries.embeddings, np.float32)
        best_ids, best = np.empty((len(rows), 0), "U32"), np.empty((len(rows), 0), np.float32)
        for page in pages([member.example_id for member in listed], _SEARCHED_AT_ONCE):
            caller.require_waiting()
            ids, examples = embeddings_of(self.stored, state.active, page)
            best = np.concatenate([best, np.clip(rows @ examples.T, -1, 1)], 1)
            order = np.argsort(-best, 1, kind="stable")[:, :top_k]
            best_ids = np.array([np.append(held, ids)[row] for held, row in zip(best_ids, order, strict=True)])
            best = np.take_along_axis(best, order, 1)
        found = self.stored.read(lambda tx: _details(tx, np.unique(best_ids).tolist()))
        return Similar(
            results=[
                [
                    found[id_].model_copy(update={"similarity": round(cosine, 6)})
                    for id_, cosine in zip(ids, cosines, strict=True)
                    if id_ in found
                ]
                for ids, cosines in zip(best_ids.tolist(), best.tolist(), strict=True)
            ]
        )

    def group(self, rows: Ungrouped) -> Groups:
        """Rows of `embed` as they travel, sorted as the inbox is."""
        space = self._space()
        try:
            decoded = [np.frombuffer(base64.b64decode(row, validate=True), "<f4") for row in rows.embeddings]
            embeddings = np.array(decoded).reshape(len(decoded), space.dimension)
            if not np.all(np.abs(embeddings) <= 1.01):
                raise ValueError
        except ValueError:
            raise InvalidInput(
                f"Each embedding is a row of /v1/embed: {space.dimension} little-endian float32 values, as base64."
            ) from None
        return self.group_rows(embeddings)

    def group_rows(self, embeddings: Floats) -> Groups:
        return Groups(groups=self._groups(unit(embeddings), self._space()))

    def _space(self) -> Space:
        return self.stored.read(_active) or self.extractors.choose(None)

    def _groups(self, embeddings: Floats, space: Space) -> list[list[int]]:
        """The largest first."""
        head = None
        with suppress(NothingTaught):
            view = self.cache.view(self.stored, indexed=False)
            head = view.head if view.snapshot.state.active == space else None
        references = head.evidence.references if head else self.extractors.profile(space.extractor).references
        groups = members(grouping.group(embeddings, references, head))
        return sorted((rows.tolist() for rows in groups), key=len, reverse=True)


def _active(tx: Transaction) -> Space | None:
    return tx.found.active if tx.found else None


def _details(tx: Transaction, ids: Sequence[str]) -> dict[str, SimilarExample]:
    examples = list(filter(None, tx.examples(ids)))
    class_ids = list({example.class_id for example in examples})
    labels = {id_: record.label for id_, record in zip(class_ids, tx.classes(class_ids), strict=True) if record}
    return {
        each.id: SimilarExample(
            example_id=each.id, class_id=each.class_id, label=label, name=each.name, box=each.box, similarity=0
        )
        for each in examples
        if (label := labels.get(each.class_id))
    }
