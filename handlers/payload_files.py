"""Large envelopes go from the API to a private TorchServe's workers as files, so that the JVM never copies them."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from newkind.errors import Unavailable

VARIABLE = "NEWKIND_PAYLOAD_DIR"
"""Set by `newkind serve` for the API and the TorchServe that it starts."""
HEADER = "X-Newkind-Payload"
SMALLEST = 256 * 1024
"""Bytes. Less is quicker sent than written."""


@dataclass(frozen=True)
class PayloadFiles:
    folder: Path

    @classmethod
    def from_environment(cls) -> "PayloadFiles | None":
        return cls(Path(folder)) if (folder := os.environ.get(VARIABLE)) else None

    def clear(self) -> None:
        """Removes what an API left when it was killed."""
        for path in self.folder.iterdir():
            path.unlink()

    @asynccontextmanager
    async def offered(self, envelope: bytes) -> AsyncIterator[str]:
        """The name under which a worker finds it, until the block ends."""
        try:
            with tempfile.NamedTemporaryFile(dir=self.folder) as file:
                await asyncio.to_thread(file.write, envelope)
                file.flush()
                yield Path(file.name).name
        except OSError as error:
            raise Unavailable(f"The server cannot write a temporary file ({error.strerror}).") from None

    def take(self, name: str) -> bytes:
        try:
            return (self.folder / Path(name).name).read_bytes()
        except OSError:
            raise Unavailable("The request was withdrawn before a worker read it.") from None
