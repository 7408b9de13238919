"""Carrying out a request, with blocking I/O or on an event loop."""

import asyncio
import contextvars
import queue
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Protocol, TypeVar

import httpx

from newkind.limits import MB

T = TypeVar("T")
HttpReply = httpx.Response | httpx.TransportError


@dataclass(frozen=True)
class HttpRequest:
    method: str
    path: str
    options: dict[str, Any] = field(default_factory=dict)
    """Keyword arguments of httpx's `build_request`."""
    upload: Path | None = None
    download: Path | None = None


class Transport(Protocol):
    def send(self, request: HttpRequest) -> HttpReply: ...

    def pause(self, seconds: float) -> None: ...


@dataclass(frozen=True)
class BlockingTransport:
    http: httpx.Client

    def send(self, request: HttpRequest) -> HttpReply:
        with ExitStack() as files:
            content = files.enter_context(request.upload.open("rb")) if request.upload else None
            try:
                with self.http.stream(request.method, request.path, content=content, **request.options) as response:
                    if request.download and response.is_success:
                        files.enter_context(request.download.open("wb")).writelines(response.iter_bytes())
                    else:
                        response.read()
            except httpx.TransportError as error:
                return error
        return response

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)


class LoopTransport:
    """Serves one call of an async method.

    The blocking method runs in a thread, where reading and encoding photos holds up no event loop. It hands each
    request back to the task that awaits it, so cancelling that task closes the connection and unwinds the method.
    """

    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http, self._loop = http, asyncio.get_running_loop()
        self._jobs: asyncio.Queue[Callable[[], Awaitable[Any]] | None] = asyncio.Queue()
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()

    async def run(self, method: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def call() -> None:
            try:
                outcome.set_result(method())
            except BaseException as error:
                outcome.set_exception(error)
            with suppress(RuntimeError):  # The loop has closed since the call was cancelled.
                self._loop.call_soon_threadsafe(self._jobs.put_nowait, None)

        # Not the loop's executor: calls that filled it would wait for ever for the name look-ups that run there.
        threading.Thread(target=contextvars.copy_context().run, args=[call], name="newkind", daemon=True).start()
        try:
            while job := await self._jobs.get():
                self._replies.put(await job())
        finally:
            self._replies.put(asyncio.CancelledError())
        return outcome.result()

    def send(self, request: HttpRequest) -> HttpReply:
        return self._on_loop(lambda: self._send(request))

    def pause(self, seconds: float) -> None:
        self._on_loop(lambda: asyncio.sleep(seconds))

    def _on_loop(self, job: Callable[[], Awaitable[T]]) -> T:
        self._loop.call_soon_threadsafe(self._jobs.put_nowait, job)
        reply: T | asyncio.CancelledError = self._replies.get()
        if isinstance(reply, asyncio.CancelledError):
            raise reply
        return reply

    async def _send(self, request: HttpRequest) -> HttpReply:
        with ExitStack() as files:
            content = _pieces(files.enter_context(request.upload.open("rb"))) if request.upload else None
            try:
                async with self._http.stream(request.method, request.path, content=content, **request.options) as reply:
                    if request.download and reply.is_success:
                        file = files.enter_context(request.download.open("wb"))
                        async for piece in reply.aiter_bytes(MB):
                            await asyncio.to_thread(file.write, piece)
                    else:
                        await reply.aread()
            except httpx.TransportError as error:
                return error
        return reply


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(file.read, MB):
        yield piece
