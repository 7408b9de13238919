"""Carrying out an operation's steps, with blocking or with async I/O."""

import asyncio
import functools
import os
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import IO, Any, Concatenate, Generic, ParamSpec, Self, TypeVar
from urllib.parse import urlsplit

import httpx

from newkind.client.exchange import Pause, Request, Session, Steps
from newkind.errors import InvalidInput
from newkind.limits import MB
from newkind.schemas import DEFAULT_COLLECTION
from newkind.settings import is_loopback

T = TypeVar("T")
P = ParamSpec("P")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

DEFAULT_URL = "http://127.0.0.1:8080"
_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class _End(Generic[T]):
    value: T


class _Driver(Generic[Http]):
    _http_type: type[Http]

    def __init__(
        self,
        url: str | None = None,
        *,
        collection: str | None = None,
        key: str | None = None,
        timeout: float = 300,
        retries: int = 4,
    ) -> None:
        """`url`, `collection` and `key` default to NEWKIND_URL, NEWKIND_COLLECTION and NEWKIND_KEY.

        `timeout` is the longest wait for the server, in seconds. `retries` counts the further tries after a fault
        that may pass; a request that is not safe to repeat is never sent twice.
        """
        url = url or os.environ.get("NEWKIND_URL") or DEFAULT_URL
        key = (key or os.environ.get("NEWKIND_KEY") or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InvalidInput("The key holds characters that no key has. Copy it again.")
        try:
            address = urlsplit(url)
            if address.scheme not in ("http", "https") or not address.hostname:
                raise ValueError
            self._http: Http = self._http_type(
                base_url=url,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
                trust_env=not is_loopback(address.hostname),  # A proxy elsewhere cannot reach this machine's loopback.
            )
        except (ValueError, httpx.InvalidURL):
            raise InvalidInput(f"{url!r} is not a server's address, such as {DEFAULT_URL}.") from None
        self._session = Session(url, collection or os.environ.get("NEWKIND_COLLECTION") or DEFAULT_COLLECTION, retries)


class SyncDriver(_Driver[httpx.Client]):
    _http_type = httpx.Client

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        with closing(steps):
            step = _advance(steps, None)
            while not isinstance(step, _End):
                if isinstance(step, Pause):
                    time.sleep(step.seconds)
                step = _advance(steps, None if isinstance(step, Pause) else self._send(step))
        return step.value

    def _send(self, step: Request) -> httpx.Response | httpx.TransportError:
        with ExitStack() as files:
            content = files.enter_context(step.upload.open("rb")) if step.upload else None
            try:
                with self._http.stream(step.method, step.path, content=content, **step.options) as response:
                    if step.download and response.is_success:
                        files.enter_context(step.download.open("wb")).writelines(response.iter_bytes())
                    else:
                        response.read()
            except httpx.TransportError as error:
                return error
        return response


class AsyncDriver(_Driver[httpx.AsyncClient]):
    _http_type = httpx.AsyncClient

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, steps: Steps[T]) -> T:
        # Between steps an operation reads and encodes photos, which must not hold up the event loop.
        step = await asyncio.to_thread(_advance, steps, None)
        while not isinstance(step, _End):
            reply = await (asyncio.sleep(step.seconds) if isinstance(step, Pause) else self._send(step))
            step = await asyncio.to_thread(_advance, steps, reply)
        return step.value

    async def _send(self, step: Request) -> httpx.Response | httpx.TransportError:
        with ExitStack() as files:
            content = _pieces(files.enter_context(step.upload.open("rb"))) if step.upload else None
            try:
                async with self._http.stream(step.method, step.path, content=content, **step.options) as response:
                    if step.download and response.is_success:
                        file = files.enter_context(step.download.open("wb"))
                        async for piece in response.aiter_bytes(MB):
                            await asyncio.to_thread(file.write, piece)
                    else:
                        await response.aread()
            except httpx.TransportError as error:
                return error
        return response


def blocking(operation: Callable[Concatenate[Session, P], Steps[T]]) -> Callable[Concatenate[SyncDriver, P], T]:
    @functools.wraps(operation)
    def method(self: SyncDriver, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(operation(self._session, *args, **kwargs))

    return method


def awaitable(
    operation: Callable[Concatenate[Session, P], Steps[T]],
) -> Callable[Concatenate[AsyncDriver, P], Coroutine[Any, Any, T]]:
    @functools.wraps(operation)
    async def method(self: AsyncDriver, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(operation(self._session, *args, **kwargs))

    return method


def _advance(steps: Steps[T], reply: object) -> Request | Pause | _End[T]:
    """The end comes back as a value, since StopIteration cannot pass through a future."""
    try:
        return steps.send(reply)
    except StopIteration as end:
        return _End(end.value)


async def _pieces(file: IO[bytes]) -> AsyncIterator[bytes]:
    while piece := await asyncio.to_thread(file.read, MB):
        yield piece
