"""Carrying out a batch of operations, the same in a TorchServe worker and in the local engine."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from newkind import schemas
from newkind.errors import UNEXPECTED, NewkindError, Unavailable
from newkind.handlers import classify, envelope, review, teach, upgrade
from newkind.handlers.envelope import Operation, Outcome
from newkind.handlers.resources import Resources
from newkind.handlers.stopwatch import Stopwatch
from newkind.model.extractor.bundle_store import BundleStore
from newkind.settings import Settings
from newkind.store.database import Database

_log = logging.getLogger(__name__)


def failed(error: NewkindError) -> Outcome:
    return Outcome(status=error.status, body=schemas.Failure.of(error).model_dump_json())


class Worker:
    """Any number of threads may share one."""

    def __init__(self, settings: Settings, database: Database, library: BundleStore) -> None:
        # After each product, BLAS's extra threads would spin on the cores that the extractor needs.
        threadpool_limits(1, "blas")
        self._resources = Resources(settings, database, library)
        default = self._resources.extractor(self._resources.default_space())
        default.references  # noqa: B018 - so that the first request does not wait for them

    def run(self, operations: Sequence[Operation[Any]]) -> list[Outcome]:
        """One outcome for each operation. One that fails takes no other with it."""
        outcomes: dict[int, Outcome] = {}
        classifications: dict[int, classify.Classification] = {}
        view_of = cache(self._resources.view)  # All of a batch arrived before it began, so one look at Redis will do.

        @contextmanager
        def errors_of(*places: int) -> Iterator[None]:
            try:
                yield
            except Exception as error:
                for place in places:
                    outcomes[place] = failed(_expected(error))
                    classifications.pop(place, None)

        for place, operation in enumerate(operations):
            with errors_of(place):
                watch = Stopwatch()
                if isinstance(operation, envelope.Classify):
                    with watch("store"):
                        view = view_of(operation.collection)
                    classifications[place] = classify.Classification(self._resources.database, view, operation, watch)
                else:
                    outcomes[place] = _succeeded(self._perform(operation, watch), watch)
        with errors_of(*classifications):
            classify.embed_together(list(classifications.values()))
        for place, job in list(classifications.items()):
            with errors_of(place):
                outcomes[place] = _succeeded(job.finish(), job.watch)
        self._resources.release_idle()
        return [outcomes[place] for place in range(len(operations))]

    def _perform(self, operation: Operation[Any], watch: Stopwatch) -> BaseModel:
        match operation:
            case envelope.Teach():
                return teach.teach(self._resources, operation, watch)
            case envelope.Assess():
                return review.assess(self._resources, operation)
            case envelope.GroupInbox():
                return review.group_inbox(self._resources, operation)
            case envelope.Reembed():
                return upgrade.reembed(self._resources, operation)
            case envelope.Compare():
                return upgrade.compare(self._resources, operation)
            case envelope.Inventory():
                return self._inventory(operation)
        raise TypeError(type(operation))

    def _inventory(self, request: envelope.Inventory) -> schemas.ExtractorList:
        self._resources.database.check()
        default = self._resources.default_space().extractor
        self._resources.load(request.load or default)
        return schemas.ExtractorList(
            extractors=[
                schemas.ExtractorInfo(
                    id=bundle.identity,
                    name=bundle.manifest.name,
                    dimension=bundle.manifest.dimension,
                    default=bundle.identity == default,
                )
                for bundle in self._resources.library.bundles()
            ]
        )


def _succeeded(reply: BaseModel, watch: Stopwatch) -> Outcome:
    return Outcome(status=200, body=reply.model_dump_json(), seconds=watch.seconds)


def _expected(error: Exception) -> NewkindError:
    if isinstance(error, NewkindError):
        return error
    if isinstance(error, MemoryError):
        return Unavailable("The worker ran out of memory. Send smaller or fewer photos.")
    _log.error("An operation failed", exc_info=error)
    return NewkindError(UNEXPECTED)
