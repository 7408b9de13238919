"""What routes are given: the server's parts, and the collection that a request names."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from newkind import limits, schemas
from newkind.errors import ExtractorMissing, InvalidInput
from newkind.handlers.envelope import Inventory
from newkind.model.extractor.bundle_store import BundleStore
from newkind.server.api.dispatch import Dispatcher
from newkind.server.api.metrics import Metrics
from newkind.settings import Settings
from newkind.store.database import Database
from newkind.store.layout import Space
from newkind.store.transaction import Transaction, transact

T = TypeVar("T")
P = ParamSpec("P")
Paged = TypeVar("Paged", bound=schemas.Page)


@dataclass(frozen=True)
class Parts:
    settings: Settings
    database: Database
    library: BundleStore
    workers: Dispatcher
    metrics: Metrics

    async def space(self, extractor: str | None) -> Space:
        """The extractor with that id or name, or else the default, once a worker has shown that it loads."""
        listed = (await self.workers.run(Inventory())).extractors
        found = [each for each in listed if (extractor in (each.id, each.name) if extractor else each.default)]
        if not found:
            raise ExtractorMissing(f"There is no extractor {extractor!r}. Add it: `newkind extractors add BUNDLE`.")
        if len(found) > 1:
            raise InvalidInput(f"Several extractors are called {extractor!r}. Give an id from GET /v1/extractors.")
        if not found[0].default:
            await self.workers.run(Inventory(load=found[0].id))
        return Space(extractor=found[0].id, dimension=found[0].dimension)


@dataclass(frozen=True)
class Target:
    parts: Parts
    name: str

    async def __call__(self, action: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a function of the store in a transaction on this collection."""
        return await run_in_threadpool(transact, self.parts.database, self.name, lambda tx: action(tx, *args, **kwargs))


@dataclass(frozen=True)
class Paging:
    limit: int
    after: str | None

    @staticmethod
    def sealed(page: Paged) -> Paged:
        """The store's cursor can hold any text, so it travels in a form that needs no escaping."""
        page.next_cursor = page.next_cursor and base64.b16encode(page.next_cursor.encode()).decode()
        return page


async def parts_of(request: Request) -> Parts:
    """Dependencies call this themselves: FastAPI spends a tenth of a millisecond on each one that is nested."""
    parts: Parts = request.app.state.parts
    return parts


Named = Annotated[schemas.CollectionName, Query()]


async def _target(request: Request, collection: Named = schemas.DEFAULT_COLLECTION) -> Target:
    return Target(await parts_of(request), collection)


async def _paging(limit: Annotated[int, Query(ge=1, le=limits.PAGE_SIZE)] = 100, cursor: str | None = None) -> Paging:
    try:
        return Paging(limit, base64.b16decode(cursor).decode() if cursor else None)
    except ValueError:
        raise InvalidInput("`cursor` is not a `next_cursor` that this server gave.") from None


Server = Annotated[Parts, Depends(parts_of)]
Collection = Annotated[Target, Depends(_target)]
Page = Annotated[Paging, Depends(_paging)]
