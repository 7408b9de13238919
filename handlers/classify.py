"""Classifying: decode each request's photos, embed them all together, then answer each."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from newkind.errors import InvalidInput, NewkindError, Unavailable
from newkind.handlers.envelope import Classify, Photo
from newkind.handlers.resources import View
from newkind.handlers.stopwatch import Stopwatch
from newkind.labels import label_key
from newkind.model.analysis.explain import heat_map
from newkind.model.arrays import Floats, Indices, Pixels
from newkind.model.extractor.extractor import Extractor
from newkind.model.head.head import Answer
from newkind.model.imaging import decoding
from newkind.model.imaging.framing import Box
from newkind.schemas import Candidate, Explanation, Failure, InboxPhoto, Neighbour, Result, Results
from newkind.store import examples, inbox, vectors
from newkind.store.database import Database
from newkind.store.transaction import Transaction, transact

_DOUBTFUL_BELOW = 0.6
_PIXELS_KEPT = 500_000
"""A photo up to this size waits for its answer as it is, so that only a doubtful one costs its reduction."""
_NEAREST = 5
_CLASSES_SEARCHED = 3
_EXAMPLES_SEARCHED = 2000


@dataclass
class _Shot:
    photo: Photo
    pixels: Pixels
    size: tuple[int, int]
    window: Box
    for_inbox: Image.Image | None
    embedding: Floats | None = None
    patches: Floats | None = None


class Classification:
    """One request on its way through a batch."""

    def __init__(self, database: Database, view: View, request: Classify, watch: Stopwatch) -> None:
        self._database, self.view, self.request, self.watch = database, view, request, watch
        self._allowed = None if request.only is None else _indices(self.view, request.only)
        with watch("decode"):
            self.entries = [self._frame(photo) for photo in request.photos]

    def finish(self) -> Results:
        with self.watch("head"):
            results = [self._answer(entry) if isinstance(entry, _Shot) else entry for entry in self.entries]
        doubtful = [
            self._inbox_entry(entry, entry.for_inbox, result)
            for entry, result in zip(self.entries, results, strict=True)
            if isinstance(entry, _Shot) and entry.for_inbox and isinstance(result, Result)
            if result.label is None or result.confidence < _DOUBTFUL_BELOW
        ]
        if doubtful:
            # The answers stand even when Redis is too full to keep photos for review.
            with self.watch("store"), suppress(Unavailable):
                transact(self._database, self.view.name, lambda tx: inbox.add(tx, doubtful))
        return Results(results=results)

    def _frame(self, photo: Photo) -> _Shot | Failure:
        try:
            image = decoding.load(photo.data, photo.name, photo.box)
        except NewkindError as error:
            if len(self.request.photos) == 1:
                raise
            return Failure.of(error)
        preprocessing = self.view.extractor.bundle.manifest.preprocessing
        kept = image if self.view.state.settings.inbox and self.request.inbox else None
        if kept and image.width * image.height > _PIXELS_KEPT:
            kept = decoding.reduced(image, photo.box)
        return _Shot(
            photo, preprocessing.pixels(image, photo.box), image.size, preprocessing.window(image.size, photo.box), kept
        )

    def _answer(self, shot: _Shot) -> Result:
        assert shot.embedding is not None
        contents, rate = self.view.contents, self.request.answer_rate or self.view.state.settings.answer_rate
        answer = self.view.head.answer(
            shot.embedding, top_k=self.request.top_k, allowed=self._allowed, answer_rate=rate
        )
        candidates = [
            Candidate(
                id=contents.class_ids[index],
                label=contents.classes[index].label,
                confidence=round(float(confidence), 6),
                similarity=round(float(similarity), 6),
                metadata=contents.classes[index].metadata,
            )
            for index, confidence, similarity in zip(
                answer.classes, answer.confidences, answer.similarities, strict=True
            )
        ]
        return Result(
            label=candidates[0].label if answer.known else None,
            confidence=candidates[0].confidence,
            metadata=candidates[0].metadata if answer.known else None,
            candidates=candidates,
            explanation=self._explain(shot, answer, candidates) if self.request.explain else None,
        )

    def _explain(self, shot: _Shot, answer: Answer, candidates: list[Candidate]) -> Explanation:
        assert shot.embedding is not None and shot.patches is not None
        query = shot.embedding

        def neighbours(tx: Transaction) -> list[Neighbour]:
            searched = candidates[:_CLASSES_SEARCHED]
            owners = {id_: owner for owner in searched for id_ in examples.ids_in(tx, owner.id, _EXAMPLES_SEARCHED)}
            return [
                Neighbour(example_id=id_, class_id=owners[id_].id, label=owners[id_].label, similarity=row @ query)
                for id_, row in examples.embeddings(tx, self.view.state.active, list(owners)).items()
            ]

        nearest = sorted(transact(self._database, self.view.name, neighbours), key=lambda near: -near.similarity)
        heat = heat_map(shot.patches, self.view.head, int(answer.classes[0]))
        heat = self.view.extractor.bundle.manifest.preprocessing.evened(heat, shot.size, shot.photo.box)
        return Explanation(
            nearest=nearest[:_NEAREST], heat_map=heat.astype(float).round(3).tolist(), window=shot.window
        )

    def _inbox_entry(self, shot: _Shot, image: Image.Image, result: Result) -> tuple[inbox.Entry, bytes]:
        assert shot.embedding is not None
        photo, state = shot.photo, self.view.state
        record = InboxPhoto(
            id=decoding.digest(photo.data, photo.box),
            name=photo.name,
            box=photo.box,
            unknown=result.label is None,
            guess=result.candidates[0].label,
            confidence=result.confidence,
            expires=time.time() + state.settings.inbox_days * 86400,
        )
        entry = inbox.Entry(record, state.active.extractor, vectors.pack(shot.embedding))
        return entry, decoding.stored_copy(image, photo.box)


def embed_together(batch: Sequence[Classification]) -> None:
    groups: dict[tuple[Extractor, bool], list[_Shot]] = defaultdict(list)
    for job in batch:
        for shot in job.entries:
            if isinstance(shot, _Shot):
                groups[job.view.extractor, job.request.explain].append(shot)
    start = time.perf_counter()
    for (extractor, explain), shots in groups.items():
        pixels = np.stack([shot.pixels for shot in shots])
        embeddings, maps = extractor.embed_with_patches(pixels) if explain else (extractor.embed(pixels), None)
        for n, shot in enumerate(shots):
            shot.embedding, shot.patches = embeddings[n], None if maps is None else maps[n]
    for job in batch:
        job.watch.seconds["embed"] += time.perf_counter() - start


def _indices(view: View, labels: list[str]) -> Indices:
    places = view.contents.places
    if unknown := [label for label in labels if label_key(label) not in places]:
        raise InvalidInput(f"`only` names {unknown[0]!r}, which is not a class. GET /v1/classes lists the labels.")
    return np.unique([places[label_key(label)] for label in labels])
