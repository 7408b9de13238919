"""The options that both clients take."""

import os
from typing import Generic, TypeVar
from urllib.parse import urlsplit

import httpx

from newkind.client.api import Api
from newkind.client.transport import Transport
from newkind.errors import InvalidInput
from newkind.schemas import DEFAULT_COLLECTION
from newkind.settings import is_loopback

Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

DEFAULT_URL = "http://127.0.0.1:8080"
_CONNECT_SECONDS = 5


class BaseClient(Generic[Http]):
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
        self._url, self._retries = url, retries
        self._collection = collection or os.environ.get("NEWKIND_COLLECTION") or DEFAULT_COLLECTION
        self._opened()

    @property
    def collection(self) -> str:
        """The name of this client's collection."""
        return self._collection

    def _opened(self) -> None:
        """Where a subclass sets up the rest, so that the options above are written once."""

    def _api_over(self, transport: Transport) -> Api:
        return Api(self._url, self._collection, self._retries, transport)
