"""The client whose methods return when they are done."""

from typing import Self

import httpx

from newkind.client.administration import Administration
from newkind.client.backups import Backups
from newkind.client.connecting import BaseClient
from newkind.client.labelled_sets import LabelledSets
from newkind.client.remote import RemoteRecognition
from newkind.client.transport import BlockingTransport
from newkind.client.upgrading import Upgrading


class Client(BaseClient[httpx.Client], RemoteRecognition, Backups, Upgrading, Administration, LabelledSets):
    """One collection on a newkind server. Threads may share a client.

        client = Client("http://127.0.0.1:8080")
        client.teach("oat milk", ["1.jpg", "2.jpg", "3.jpg", "4.jpg", "5.jpg"])
        client.classify("shelf.jpg").label

    A photo is a path, bytes, a binary file, a data URI, a PIL image, an array or a tensor. Where several are taken,
    so is a folder. A box is (left, top, right, bottom), as fractions of the upright photo.
    """

    _http_type = httpx.Client

    def _opened(self) -> None:
        self._api = self._api_over(BlockingTransport(self._http))

    def close(self) -> None:
        """Closes the connections, as leaving a `with` block does."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
