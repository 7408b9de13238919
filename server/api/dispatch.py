"""The bounded queue in front of the workers, where requests that have to wait gather into batches."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from typing import cast

from pydantic import BaseModel

from newkind import limits
from newkind.errors import Overloaded, Unavailable
from newkind.handlers.envelope import Classify, Inventory, Operation, Outcome, Reply
from newkind.schemas import Failure, Results
from newkind.server.api.engines import Engine
from newkind.server.api.metrics import Metrics

_LARGE_BYTES = 32 * limits.MB
_SMALL_BYTES = limits.MB
"""Past this, copying a request into a batch costs more than the shared trip saves."""
_PROBE_SECONDS = 2


class _Batch:
    def __init__(self, carry: Callable[["_Batch"], Awaitable[list[Outcome]]]) -> None:
        self.readers: list[Callable[[], Awaitable[Classify]]] = []
        self.photos = 0
        self.left = asyncio.Event()
        self.outcomes = asyncio.ensure_future(carry(self))


class Dispatcher:
    def __init__(self, engine: Engine, metrics: Metrics, *, queue: int) -> None:
        self._engine, self._metrics, self._queue = engine, metrics, queue
        self._slots, self._large = asyncio.Semaphore(engine.capacity.slots), asyncio.Lock()
        self._lanes = asyncio.Semaphore(engine.capacity.batches)
        self._newest: _Batch | None = None
        self._waiting = self._running = 0
        metrics.queue.set_function(lambda: self._waiting)

    def require_room(self) -> None:
        if self._waiting >= self._queue:
            raise Overloaded(f"{self._waiting} photos are waiting already. Try again after Retry-After seconds.")

    @asynccontextmanager
    async def turn(self, photos: int = 1, size: int = 0) -> AsyncIterator[None]:
        """Waits for a free worker. Uploads stay in their spool files until then, and large ones go one at a time."""
        async with AsyncExitStack() as held:
            with self._queued(photos):
                await held.enter_async_context(self._slot(size))
            yield

    async def send(self, operation: Operation[Reply]) -> Reply:
        """Call it during a turn."""
        (outcome,) = await self._engine.run([operation])
        return cast(Reply, self._reply(operation.reply, outcome))

    async def run(self, operation: Operation[Reply]) -> Reply:
        async with self.turn():
            return await self.send(operation)

    async def classify(self, read: Callable[[], Awaitable[Classify]], photos: int, size: int) -> Results:
        """Shares a turn with the requests that wait when it comes. None ever waits for company."""
        if size > _SMALL_BYTES:
            async with self.turn(photos, size):
                return await self.send(await read())
        with self._queued(photos):
            batch = self._batch_with_room(photos)
            place = len(batch.readers)
            batch.readers.append(read)
            batch.photos += photos
            await batch.left.wait()
        return cast(Results, self._reply(Results, (await asyncio.shield(batch.outcomes))[place]))

    async def probe(self) -> None:
        """Raises unless a worker can classify. Workers that are all busy count as able."""
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.send(Inventory())
        except TimeoutError:
            if not self._running:
                raise Unavailable("No worker answers yet.") from None

    def _batch_with_room(self, photos: int) -> _Batch:
        batch = self._newest
        if not batch or batch.photos + photos > self._engine.capacity.batch_size:
            batch = self._newest = _Batch(self._carry)
        return batch

    async def _carry(self, batch: _Batch) -> list[Outcome]:
        async with self._lanes, self._slot():
            if self._newest is batch:
                self._newest = None
            batch.left.set()
            self._metrics.batches.observe(batch.photos)
            return await self._engine.run([await read() for read in batch.readers])

    @contextmanager
    def _queued(self, photos: int) -> Iterator[None]:
        self.require_room()
        start = time.perf_counter()
        self._waiting += photos
        try:
            yield
        finally:
            self._waiting -= photos
        self._metrics.stages.labels("queue").observe(time.perf_counter() - start)

    @asynccontextmanager
    async def _slot(self, size: int = 0) -> AsyncIterator[None]:
        async with self._large if size > _LARGE_BYTES else nullcontext(), self._slots:
            self._running += 1
            try:
                yield
            finally:
                self._running -= 1

    def _reply(self, kind: type[BaseModel], outcome: Outcome) -> BaseModel:
        for stage, seconds in outcome.seconds.items():
            self._metrics.stages.labels(stage).observe(seconds)
        if outcome.status != 200:
            raise Failure.model_validate_json(outcome.body).exception()
        return kind.model_validate_json(outcome.body)
