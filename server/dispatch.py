"""The bounded queue in front of the workers."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, cast

from newkind import limits
from newkind.errors import Overloaded, Unavailable
from newkind.handlers.envelope import Inventory, Operation, Outcome, Reply
from newkind.schemas import Failure
from newkind.server.engines import Engine
from newkind.server.metrics import Metrics

_LARGE_BYTES = 32 * limits.MB
_PROBE_SECONDS = 2


class Dispatcher:
    def __init__(self, engine: Engine, metrics: Metrics, *, slots: int, queue: int) -> None:
        self._engine, self._metrics, self._queue = engine, metrics, queue
        self._slots, self._large = asyncio.Semaphore(slots), asyncio.Lock()
        self._waiting = self._running = 0
        metrics.queue.set_function(lambda: self._waiting)

    def require_room(self) -> None:
        if self._waiting >= self._queue:
            raise Overloaded(f"{self._waiting} photos are waiting already. Try again after Retry-After seconds.")

    @asynccontextmanager
    async def turn(self, photos: int = 1, size: int = 0) -> AsyncIterator[None]:
        """Waits for a free worker. Uploads stay in their spool files until then, and large ones go one at a time."""
        self.require_room()
        start = time.perf_counter()
        async with AsyncExitStack() as held:
            self._waiting += photos
            try:
                if size > _LARGE_BYTES:
                    await held.enter_async_context(self._large)
                await held.enter_async_context(self._slots)
            finally:
                self._waiting -= photos
            self._metrics.stages.labels("queue").observe(time.perf_counter() - start)
            self._running += 1
            try:
                yield
            finally:
                self._running -= 1

    async def send(self, operation: Operation[Reply]) -> Reply:
        """Call it during a turn."""
        outcome = await self._engine.run(operation)
        for stage, seconds in outcome.seconds.items():
            self._metrics.stages.labels(stage).observe(seconds)
        return cast(Reply, _reply(operation, outcome))

    async def run(self, operation: Operation[Reply]) -> Reply:
        async with self.turn():
            return await self.send(operation)

    async def probe(self) -> None:
        """Raises unless a worker can classify. Workers that are all busy count as able."""
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await self.send(Inventory())
        except TimeoutError:
            if not self._running:
                raise Unavailable("No worker answers yet.") from None


def _reply(operation: Operation[Any], outcome: Outcome) -> object:
    if outcome.status != 200:
        raise Failure.model_validate_json(outcome.body).exception()
    return operation.reply.model_validate_json(outcome.body)
