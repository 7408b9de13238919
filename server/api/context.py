"""What routes are given: the server's parts, and the collection that a request names."""

import asyncio
import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, ParamSpec, TypeVar

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from newkind import caller, limits, schemas
from newkind.core.collection import LiveCollection
from newkind.core.service import Service
from newkind.errors import InvalidInput
from newkind.server.api.dispatch import Dispatcher
from newkind.server.api.metrics import Metrics
from newkind.settings import Settings

T = TypeVar("T")
P = ParamSpec("P")
Paged = TypeVar("Paged", bound=schemas.Page)

_LONG_JOBS = 2


@dataclass(frozen=True)
class Parts:
    settings: Settings
    service: Service
    workers: Dispatcher
    metrics: Metrics
    exports: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(limits.EXPORTS_AT_ONCE))
    _long_jobs: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_LONG_JOBS))

    async def apart(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For what takes long and needs no extractor. It runs in the API, a few at a time, and takes no worker."""
        async with self._long_jobs:
            caller.require_waiting()
            return await run_in_threadpool(job, *args, **kwargs)


@dataclass(frozen=True)
class Paging:
    limit: int
    after: str | None

    @staticmethod
    def sealed(page: Paged) -> Paged:
        """The core's cursor can hold any text, so it travels in a form that needs no escaping."""
        page.next_cursor = page.next_cursor and base64.b16encode(page.next_cursor.encode()).decode()
        return page


async def parts_of(request: Request) -> Parts:
    """Dependencies call this themselves: FastAPI spends a tenth of a millisecond on each one that is nested."""
    parts: Parts = request.app.state.parts
    return parts


Named = Annotated[schemas.CollectionName, Query()]


async def _collection(request: Request, collection: Named = schemas.DEFAULT_COLLECTION) -> LiveCollection:
    return (await parts_of(request)).service.collection(collection)


async def _paging(limit: Annotated[int, Query(ge=1, le=limits.PAGE_SIZE)] = 100, cursor: str | None = None) -> Paging:
    try:
        return Paging(limit, base64.b16decode(cursor).decode() if cursor else None)
    except ValueError:
        raise InvalidInput("`cursor` is not a `next_cursor` that this server gave.") from None


Server = Annotated[Parts, Depends(parts_of)]
Collection = Annotated[LiveCollection, Depends(_collection)]
Page = Annotated[Paging, Depends(_paging)]
