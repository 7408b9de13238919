"""The Python SDK. Each method is written once, as blocking code, and AsyncClient is derived from Client."""

from newkind.client.awaiting import AsyncClient
from newkind.client.blocking import Client

__all__ = ["AsyncClient", "Client"]
