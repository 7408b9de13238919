"""The two ways in which an operation reaches a worker."""

import asyncio
import io
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import aiohttp

from newkind.errors import TooLarge, Unavailable
from newkind.handlers import envelope, payload_files
from newkind.handlers.envelope import ENVELOPE_HEADER, SECRET_HEADER, Operation, Outcome
from newkind.limits import MB
from newkind.model.extractor.bundle_store import BundleStore
from newkind.settings import Settings
from newkind.store.database import Database

_UNIX = "unix:"
_BATCH_SIZE = 16


@dataclass(frozen=True)
class Capacity:
    slots: int
    """Calls that may be under way at once."""
    batches: int
    """How many of them may be batches. What has not left yet can still grow."""
    batch_size: int


class Engine(Protocol):
    capacity: Capacity

    async def run(self, operations: Sequence[Operation[Any]]) -> list[Outcome]:
        """Has one worker carry them out together."""

    async def close(self) -> None: ...


class LocalEngine:
    """Threads in the API's own process."""

    def __init__(self, settings: Settings, database: Database, library: BundleStore) -> None:
        from newkind.handlers.worker import Worker  # ONNX Runtime stays out of an API that has TorchServe.

        self.capacity = Capacity(settings.workers, settings.workers, settings.batch_size or _BATCH_SIZE)
        self._worker = Worker(settings, database, library)
        self._threads = ThreadPoolExecutor(settings.workers + 1)  # One more, for the readiness check.

    async def run(self, operations: Sequence[Operation[Any]]) -> list[Outcome]:
        return await asyncio.wrap_future(self._threads.submit(self._worker.run, operations))

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


class TorchServeEngine:
    def __init__(self, settings: Settings, url: str) -> None:
        self._key_file = settings.torchserve_key_file
        self._handover = payload_files.Handover.from_environment()
        if self._handover:
            self._handover.clear()
            # One spare call for each worker, so that none idles while the API reads a large upload.
            self.capacity = Capacity(2 * settings.workers, settings.workers, settings.batch_size or _BATCH_SIZE)
        else:
            # A TorchServe elsewhere gathers batches itself, from all the APIs before it.
            slots = 2 * settings.workers * (settings.batch_size or 1)
            self.capacity = Capacity(slots, slots, 1)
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
            skip_auto_headers=("Accept", "Accept-Encoding", "User-Agent"),  # A worker reads each in four system calls.
            timeout=aiohttp.ClientTimeout(total=600, sock_connect=2),
        )

    async def run(self, operations: Sequence[Operation[Any]]) -> list[Outcome]:
        packed = envelope.encode(operations)
        if self._handover and len(packed) >= payload_files.SMALLEST:
            async with self._handover.offered(packed) as name:
                outcomes = await self._post(b"", {payload_files.HEADER: name})
        else:
            # aiohttp writes a file in pieces, which is slower but does not hold up the event loop.
            outcomes = await self._post(packed if len(packed) < 16 * MB else io.BytesIO(packed), {})
        return outcomes * (len(operations) // len(outcomes))  # An envelope that was not opened fails them all.

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, request: bytes | io.BytesIO, headers: dict[str, str]) -> list[Outcome]:
        try:
            async with self._session.post(self._url, data=request, headers=headers | self._token()) as response:
                body = await response.read()
        except (aiohttp.ClientError, OSError):
            raise Unavailable("TorchServe cannot be reached just now. Try again shortly.") from None
        if response.status == 200:
            outcomes = envelope.OUTCOMES.validate_json(body)
            if outcomes[0].status == 401:  # The API's own secret is wrong, not the caller's key.
                raise Unavailable("The workers refused the API. Give both the same NEWKIND_WORKER_SECRET.")
            return outcomes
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
