"""The API's side of TorchServe: having a worker call one of the core's methods."""

import asyncio
import io
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp

from newkind import caller
from newkind.core.collection import LiveCollection
from newkind.core.extractors import Bundles, Extractors, Profile
from newkind.errors import TooLarge, Unauthorized, Unavailable
from newkind.handlers import envelope, payload_files
from newkind.handlers.envelope import ENVELOPE_HEADER, SECRET_HEADER, Call
from newkind.limits import BATCH_PHOTOS, MB
from newkind.schemas import ExtractorInfo
from newkind.settings import Settings
from newkind.store.redis.store import RedisStore

T = TypeVar("T")

_UNIX = "unix:"
_WATCH_SECONDS = 0.02


class TorchServeEngine:
    def __init__(self, settings: Settings, url: str, store: RedisStore) -> None:
        self._key_file, self._store = settings.torchserve_key_file, store
        self._payloads = payload_files.PayloadFiles.from_environment()
        if self._payloads:
            self._payloads.clear()
            # One spare call for each worker, so that none idles while the API reads a large upload.
            self.slots, self.lanes = 2 * settings.workers, settings.workers
            self.batch_size = settings.batch_size or BATCH_PHOTOS
        else:
            # A TorchServe elsewhere gathers batches itself, from all the APIs before it.
            self.slots = self.lanes = 2 * settings.workers * (settings.batch_size or 1)
            self.batch_size = 1
        self._url = ("http://localhost" if url.startswith(_UNIX) else url.rstrip("/")) + "/predictions/newkind"
        private = url.startswith(_UNIX)
        self._session = aiohttp.ClientSession(
            # A connection that is kept would never reach the workers that a load balancer has gained since.
            connector=aiohttp.UnixConnector(url.removeprefix(_UNIX), limit=0)
            if private
            else aiohttp.TCPConnector(limit=0, force_close=True),
            headers={
                ENVELOPE_HEADER: "1",
                SECRET_HEADER: settings.worker_secret or "",
                "Content-Type": "application/octet-stream",
            },
            skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent"),  # A worker reads each in four system calls.
            timeout=aiohttp.ClientTimeout(total=600, sock_connect=2),
        )

    async def call(self, method: Callable[..., T], *arguments: Any) -> tuple[T, dict[str, float]]:
        """A bound method's value, and its seconds by stage. The worker calls the same method of its own objects."""
        owner = method.__self__  # type: ignore[attr-defined]
        if not isinstance(owner, LiveCollection):
            return await self._send(Call(method.__name__, None, arguments))
        ticket, has_left = secrets.token_hex(12), caller.watcher()
        sending = asyncio.ensure_future(self._send(Call(method.__name__, owner.name, arguments, ticket)))
        while not (sending.done() or has_left()):
            await asyncio.wait([sending], timeout=_WATCH_SECONDS)
        if not sending.done():
            with suppress(Unavailable):
                await asyncio.to_thread(self._store.abandon, ticket)
        return await sending

    async def close(self) -> None:
        await self._session.close()

    async def _send(self, call: Call) -> tuple[Any, dict[str, float]]:
        packed = call.pack()
        if self._payloads and len(packed) >= payload_files.SMALLEST:
            async with self._payloads.offered(packed) as name:
                reply = await self._post(b"", {payload_files.HEADER: name})
        else:
            # aiohttp writes a file in pieces, which is slower but does not hold up the event loop.
            reply = await self._post(packed if len(packed) < 16 * MB else io.BytesIO(packed), {})
        try:
            return envelope.unpack_reply(call, reply)
        except Unauthorized:  # The API's own secret is wrong, not the caller's key.
            raise Unavailable("The workers refused the API. Give both the same NEWKIND_WORKER_SECRET.") from None

    async def _post(self, request: bytes | io.BytesIO, headers: dict[str, str]) -> bytes:
        try:
            async with self._session.post(self._url, data=request, headers=headers | self._token()) as response:
                body = await response.read()
        except (aiohttp.ClientError, OSError):
            raise Unavailable("TorchServe cannot be reached just now. Try again shortly.") from None
        if response.status == 200:
            return body
        if response.status == 413:
            raise TooLarge("The request is larger than TorchServe's max_request_size. Send fewer photos at once.")
        if b"Token Auth" in body:
            raise Unavailable("TorchServe refused the API's token. Give --torchserve-key-file its current key file.")
        raise Unavailable(f"No worker could answer (TorchServe's status was {response.status}). Try again shortly.")

    def _token(self) -> dict[str, str]:
        """Read each time, since TorchServe rewrites the file when it restarts or renews a token."""
        if self._key_file is None:
            return {}
        try:
            return {"Authorization": f"Bearer {json.loads(self._key_file.read_bytes())['inference']['key']}"}
        except (OSError, ValueError, KeyError):
            raise Unavailable("TorchServe's key file cannot be read just now. Try again shortly.") from None


class WorkersExtractors(Extractors):
    """For the API, which loads none itself and asks a worker. Call it from a thread, never from the event loop."""

    def __init__(self, bundles: Bundles, engine: TorchServeEngine) -> None:
        super().__init__(bundles)
        self._engine, self._loop = engine, asyncio.get_running_loop()

    def listed(self) -> list[ExtractorInfo]:
        return self._ask(super().listed)

    def profile(self, identity: str | None) -> Profile:
        return self._ask(super().profile, identity)

    def _ask(self, method: Callable[..., T], *arguments: Any) -> T:
        return asyncio.run_coroutine_threadsafe(self._engine.call(method, *arguments), self._loop).result()[0]
