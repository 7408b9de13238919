"""The two ways in which an operation reaches a worker."""

import asyncio
import io
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import aiohttp

from newkind.errors import TooLarge, Unavailable
from newkind.handlers import handover
from newkind.handlers.envelope import ENVELOPE_HEADER, SECRET_HEADER, Operation, Outcome
from newkind.limits import MB
from newkind.model.library import Library
from newkind.settings import Settings
from newkind.store.database import Database

_UNIX = "unix:"


class Engine(Protocol):
    async def run(self, operation: Operation[Any]) -> Outcome: ...

    async def close(self) -> None: ...


class LocalEngine:
    """Threads in the API's own process."""

    def __init__(self, settings: Settings, database: Database, library: Library) -> None:
        from newkind.handlers.worker import Worker  # ONNX Runtime stays out of an API that has TorchServe.

        self._worker = Worker(settings, database, library)
        self._threads = ThreadPoolExecutor(settings.workers + 1)  # One more, for the readiness check.

    async def run(self, operation: Operation[Any]) -> Outcome:
        return (await asyncio.wrap_future(self._threads.submit(self._worker.run, [operation])))[0]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


class TorchServeEngine:
    def __init__(self, settings: Settings, url: str) -> None:
        self._key_file = settings.torchserve_key_file
        self._handover = handover.Handover.from_environment()
        if self._handover:
            self._handover.clear()
        self._url = ("http://localhost" if url.startswith(_UNIX) else url.rstrip("/")) + "/predictions/newkind"
        self._session = aiohttp.ClientSession(
            connector=aiohttp.UnixConnector(url.removeprefix(_UNIX), limit=0)
            if url.startswith(_UNIX)
            else aiohttp.TCPConnector(limit=0),
            headers={
                ENVELOPE_HEADER: "1",
                SECRET_HEADER: settings.worker_secret or "",
                "Content-Type": "application/octet-stream",
            },
            timeout=aiohttp.ClientTimeout(total=600, sock_connect=2),
        )

    async def run(self, operation: Operation[Any]) -> Outcome:
        packed = operation.encode()
        if self._handover and len(packed) >= handover.SMALLEST:
            async with self._handover.offered(packed) as name:
                return await self._post(b"", {handover.HEADER: name})
        # aiohttp writes a file in pieces, which is slower but does not hold up the event loop.
        return await self._post(packed if len(packed) < 16 * MB else io.BytesIO(packed), {})

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, request: bytes | io.BytesIO, headers: dict[str, str]) -> Outcome:
        try:
            async with self._session.post(self._url, data=request, headers=headers | self._token()) as response:
                body = await response.read()
        except (aiohttp.ClientError, OSError):
            raise Unavailable("TorchServe cannot be reached just now. Try again shortly.") from None
        if response.status == 200:
            outcome = Outcome.model_validate_json(body)
            if outcome.status == 401:  # The API's own secret is wrong, not the caller's key.
                raise Unavailable("The workers refused the API. Give both the same NEWKIND_WORKER_SECRET.")
            return outcome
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
