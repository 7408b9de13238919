"""Teaching, classifying and embedding, the same for a server's collection and for one in this process."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from pydantic import BaseModel, Field

from newkind import limits
from newkind.client import values
from newkind.client.batching import PHOTOS_AT_ONCE, OnProgress, each_of, read_all, with_boxes
from newkind.client.photos import (
    PhotoFile,
    PhotoLike,
    PhotosLike,
    batches,
    is_folder,
    path_of,
    read,
    title,
)
from newkind.client.results import ResultList, Subject
from newkind.client.values import BoxesLike, BoxLike, LabelLike
from newkind.errors import Conflict, InvalidInput, NewkindError, TooLarge
from newkind.schemas import AnswerRate, Embeddings, Failure, Metadata, Result, SimilarExample, Taught, TopK, checked

OnBad: TypeAlias = Callable[[NewkindError], object]


class ClassifyOptions(BaseModel, frozen=True):
    top_k: TopK = 3
    only: list[str] | None = Field(None, min_length=1)
    answer_rate: AnswerRate | None = None
    explain: bool = False
    inbox: bool = True


class Recognition(ABC):
    """Takes photos, labels and boxes as people have them, and hands its subclass clean ones, a request's worth a time.

    A photo is a path, bytes, a binary file, a data URI, a PIL image, an array or a tensor. Where several are taken,
    so is a folder. A box is (left, top, right, bottom), as fractions of the upright photo.
    """

    @abstractmethod
    def _teach(self, label: str | None, files: list[PhotoFile], metadata: Metadata | None, move: bool) -> Taught:
        """All or nothing. A label of None means "none of these"."""

    @abstractmethod
    def _classify(self, files: list[PhotoFile], options: ClassifyOptions) -> Sequence[Result | Failure]:
        """An entry for each box. For a lone file that is bad, it may raise BadImage or TooLarge instead."""

    @abstractmethod
    def _embed(self, files: list[PhotoFile]) -> Embeddings:
        """A row for each box, all or nothing."""

    @abstractmethod
    def _similar(self, file: PhotoFile, top_k: int) -> list[SimilarExample]:
        """The file has one box, or None."""

    @abstractmethod
    def _group(self, embeddings: list[list[float]]) -> list[list[int]]:
        """The places of the rows that look alike, the largest group first."""

    def teach(
        self,
        label: LabelLike,
        photos: PhotosLike,
        *,
        metadata: Mapping[Any, Any] | None = None,
        boxes: BoxesLike | None = None,
        move: bool = False,
        bgr: bool = False,
        on_bad: OnBad | None = None,
    ) -> Taught:
        """Creates the class or adds to it. A photo that it holds already counts once.

        `metadata` comes back with the class's answers. `boxes` has a box, a list of boxes or None for each photo, and
        each box becomes an example. `move` takes a photo away from any other label that has it. `bgr` says that
        arrays are in OpenCV's order.

        It is all or nothing up to 256 examples and 256 MB. More go in several such steps, and can be sent again safely.
        Given `on_bad`, it calls that with each bad photo's error and teaches the rest.
        """
        label, metadata = values.label(label), values.metadata(metadata)
        return _something(self._teach_all(label, photos, metadata, boxes, move=move, bgr=bgr, on_bad=on_bad))

    def teach_none_of_these(
        self,
        photos: PhotosLike,
        *,
        boxes: BoxesLike | None = None,
        move: bool = False,
        bgr: bool = False,
        on_bad: OnBad | None = None,
    ) -> Taught:
        """Teaches photos that belong to no class, so that their like is answered as unknown. Options as in `teach`."""
        return _something(self._teach_all(None, photos, None, boxes, move=move, bgr=bgr, on_bad=on_bad))

    def classify(
        self,
        photo: PhotoLike,
        *,
        top_k: int = 3,
        box: BoxLike | None = None,
        only: LabelLike | Iterable[LabelLike] | None = None,
        answer_rate: float | None = None,
        explain: bool = False,
        inbox: bool = True,
        bgr: bool = False,
    ) -> Result:
        """Says what the photo, or its `box`, shows. The result's `label` is None for "unknown".

        `top_k` is the number of candidates, and `only` limits the answer to some labels. `answer_rate` stands in for
        the collection's. `explain` adds the nearest examples and a heat map. `inbox=False` keeps the photo out of the
        inbox. `bgr` says that an array is in OpenCV's order.
        """
        if is_folder(photo):
            raise InvalidInput(f"{title(photo, 1)} is a folder. For several photos, call classify_many.")
        (result,) = self.classify_many(
            [photo], top_k=top_k, box=box, only=only, answer_rate=answer_rate, explain=explain, inbox=inbox, bgr=bgr
        )
        if isinstance(result, NewkindError):
            raise result
        return result

    def classify_many(
        self,
        photos: PhotosLike,
        *,
        top_k: int = 3,
        box: BoxLike | None = None,
        boxes: BoxesLike | None = None,
        only: LabelLike | Iterable[LabelLike] | None = None,
        answer_rate: float | None = None,
        explain: bool = False,
        inbox: bool = True,
        bgr: bool = False,
        progress: OnProgress | None = None,
    ) -> ResultList:
        """A list with an entry for each photo or box, in order: its result, or the error of a photo that is bad.

        `box` is one for all photos. `boxes` has a box, a list of boxes or None for each, or is the list of a lone
        photo's boxes. `progress` is called with the number of entries done so far. The rest is as in `classify`.

        For a table: `pandas.DataFrame(results.rows())`.
        """
        if box is not None and boxes is not None:
            raise InvalidInput("Give either `box`, for all photos, or `boxes`, for each.")
        allowed = None if only is None else values.labels(only)
        if allowed == []:
            raise InvalidInput("`only` is empty. Name at least one label, or leave it out.")
        options = checked(
            ClassifyOptions, top_k=top_k, only=allowed, answer_rate=answer_rate, explain=explain, inbox=inbox
        )

        def classify(batch: list[PhotoFile]) -> list[Result | NewkindError]:
            return [each.exception() if isinstance(each, Failure) else each for each in self._classify(batch, options)]

        framed = with_boxes(photos, boxes if box is None else values.box(box))
        subjects = [
            Subject(title(photo, place), box, path_of(photo))
            for place, (photo, boxes) in enumerate(framed, 1)
            for box in boxes
        ]
        return ResultList(each_of(classify, framed, bgr, progress), subjects)

    def embed(
        self,
        photos: PhotosLike,
        *,
        boxes: BoxesLike | None = None,
        bgr: bool = False,
        progress: OnProgress | None = None,
    ) -> list[list[float]]:
        """A row of unit length for each photo or box, in order. `numpy.asarray` takes it. A bad photo raises.

        The rows come from the collection's extractor. Options are as in `classify_many`.
        """
        embed, rows = self._steady_embed(), list[list[float]]()
        for batch in batches(read_all(with_boxes(photos, boxes), bgr), PHOTOS_AT_ONCE):
            rows += embed(batch)
            if progress:
                progress(len(rows))
        return rows

    def similar(
        self, photo: PhotoLike, *, top_k: int = 10, box: BoxLike | None = None, bgr: bool = False
    ) -> list[SimilarExample]:
        """The `top_k` examples of the whole collection that are most like the photo, the nearest first."""
        file = replace(read(photo, bgr=bgr), boxes=(None if box is None else values.box(box),))
        return self._similar(file, checked(ClassifyOptions, top_k=top_k).top_k)

    def group(
        self,
        photos: PhotosLike,
        *,
        bgr: bool = False,
        on_bad: OnBad | None = None,
        progress: OnProgress | None = None,
    ) -> list[list[Any]]:
        """Proposes classes: sorts up to 5,000 photos into groups that look alike, the largest first. Stores nothing.

        A group is a list of the photos as they were given, ready for `teach`. A bad photo raises, unless there is an
        `on_bad` to call with its error: then it is left out.
        """
        framed = with_boxes(photos, None)
        if len(framed) > limits.GROUPED_PHOTOS:
            raise TooLarge(f"These are {len(framed):,} photos; {limits.GROUPED_PHOTOS:,} can be grouped at a time.")
        kept, rows = [], []
        for (photo, _), row in zip(framed, each_of(self._steady_embed(), framed, bgr, progress), strict=True):
            if not isinstance(row, NewkindError):
                kept.append(photo)
                rows.append(row)
            elif on_bad:
                on_bad(row)
            else:
                raise row
        return [[kept[place] for place in group] for group in self._group(rows)] if rows else []

    def _teach_all(
        self,
        label: str | None,
        photos: PhotosLike,
        metadata: Metadata | None,
        boxes: BoxesLike | None,
        *,
        move: bool,
        bgr: bool,
        on_bad: OnBad | None,
    ) -> Taught | None:
        """None if there was no good photo."""
        framed, steps = with_boxes(photos, boxes), list[Taught]()

        def teach(batch: list[PhotoFile]) -> list[str]:
            steps.append(self._teach(label, batch, metadata, move))
            return steps[-1].example_ids

        if on_bad:
            for outcome in dict.fromkeys(each_of(teach, framed, bgr, None)):
                if isinstance(outcome, NewkindError):
                    on_bad(outcome)
        else:
            for batch in batches(read_all(framed, bgr), limits.PHOTOS_PER_REQUEST):
                teach(batch)
        if not steps:
            return None
        totals = {
            "example_ids": [each for step in steps for each in step.example_ids],
            "added": sum(step.added for step in steps),
            "warnings": list(dict.fromkeys(each for step in steps for each in step.warnings)),
        }
        return steps[-1].model_copy(update=totals)

    def _steady_embed(self) -> Callable[[list[PhotoFile]], list[list[float]]]:
        """Embeds batch after batch, and never mixes the rows of two extractors."""
        extractors = set[str]()

        def embed(batch: list[PhotoFile]) -> list[list[float]]:
            reply = self._embed(batch)
            extractors.add(reply.extractor)
            if len(extractors) > 1:
                raise Conflict("The collection changed its extractor while the photos were embedded. Try again.")
            return reply.embeddings

        return embed


def _something(taught: Taught | None) -> Taught:
    if taught is None:
        raise InvalidInput("There is no photo to teach. Give one or more that can be read.")
    return taught
