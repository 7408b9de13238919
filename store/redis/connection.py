"""Reaching the primary that holds a key, on a single Redis, behind Sentinel or in a Cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode, RedisCluster
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from newkind.errors import InvalidInput, Unavailable

T = TypeVar("T")

_CONNECT_SECONDS = 1
_REPLY_SECONDS = 5
_RESHARD_SECONDS = 5
_SCHEMES = "redis://, rediss://, unix://, redis+sentinel://, rediss+sentinel://, redis+cluster:// or rediss+cluster://"


class Connection:
    """Connects on first use, and again after any fault."""

    def __init__(self, url: str) -> None:
        self._cluster: RedisCluster | None = None
        self._client: redis.Redis | None = None
        try:
            parts = urlsplit(url)
            scheme, _, topology = parts.scheme.partition("+")
            if scheme != "rediss" and any(name.startswith("ssl_") for name in parse_qs(parts.query)):
                raise InvalidInput(
                    "The Redis URL has a TLS option, but no TLS. Start it with rediss in place of redis."
                )
            if not topology:
                self._client = redis.Redis.from_url(url, **_options(_REPLY_SECONDS))
                return
            login, at, hosts = parts.netloc.rpartition("@")
            self._options = _options(_REPLY_SECONDS) | parse_url(f"{scheme}://{login}{at}host?{parts.query}")
            self._options |= {"ssl": self._options.pop("connection_class", None) is not None}
            del self._options["host"]
            port = {"sentinel": 26379, "cluster": 6379}[topology]
            addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
            self._hosts = [(address.hostname or "", address.port or port) for address in addresses]
            if topology == "sentinel":
                self._client = self._behind_sentinel(*parts.path.strip("/").split("/"))
        except (ValueError, KeyError, TypeError):
            # The cause would quote the URL, password and all.
            raise InvalidInput(
                f"The Redis URL is malformed. It starts with {_SCHEMES}; percent-encode any / ? # or @ in its password."
            ) from None

    def run(self, key: str, action: Callable[[redis.Redis], T]) -> T:
        """Calls `action` with the key's primary, and again if the Cluster says that the key is on the move."""
        deadline = time.monotonic() + _RESHARD_SECONDS
        with self._faults():
            while True:
                try:
                    return action(self._primary(key))
                except (exceptions.AskError, exceptions.TryAgainError) as error:  # MOVED is a kind of ASK.
                    if time.monotonic() > deadline or self._cluster is None:
                        raise
                    if isinstance(error, exceptions.MovedError):
                        self._cluster.nodes_manager.initialize()
                    time.sleep(0.02)

    def run_everywhere(self, action: Callable[[redis.Redis], T]) -> list[T]:
        """Calls `action` with each primary."""
        with self._faults():
            if self._client:
                return [action(self._client)]
            cluster = self._connected_cluster()
            return [action(cluster.get_redis_connection(node)) for node in cluster.get_primaries()]

    def pipelined(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        with self._faults():
            pipeline = (self._client or self._connected_cluster()).pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            return pipeline.execute()

    def _primary(self, key: str) -> redis.Redis:
        if self._client:
            return self._client
        cluster = self._connected_cluster()
        client: redis.Redis = cluster.get_redis_connection(cluster.get_node_from_key(key))
        return client

    def _connected_cluster(self) -> RedisCluster:
        cluster = self._cluster
        if cluster is None:
            nodes = [ClusterNode(*host) for host in self._hosts]
            cluster = self._cluster = RedisCluster(
                startup_nodes=nodes, dynamic_startup_nodes=False, require_full_coverage=False, **self._options
            )
        return cluster

    def _behind_sentinel(self, service: str, db: str = "0") -> redis.Redis:
        if not service:
            raise ValueError("no service name")
        login = {name: self._options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
        sentinel = Sentinel(self._hosts, sentinel_kwargs=self._options | _options(_CONNECT_SECONDS) | login)
        client: redis.Redis = sentinel.master_for(service, db=int(db), **self._options)
        return client

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except exceptions.OutOfMemoryError:
            raise Unavailable(
                "Redis is out of memory, so nothing was stored. Raise maxmemory or delete data."
            ) from None
        except exceptions.AuthenticationError:
            raise Unavailable("Redis refused the user or password in the Redis URL.") from None
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            # After a failover the primaries are others, so ask again who they are.
            self._cluster = None
            if self._client and isinstance(error, exceptions.ReadOnlyError):
                self._client.connection_pool.disconnect(inuse_connections=False)
            hint = (
                " For a Cluster, use a redis+cluster:// URL."
                if self._client and isinstance(error, exceptions.AskError)
                else ""
            )
            raise Unavailable(f"Redis is not available ({_summary(error)}). Try again shortly.{hint}") from None


def _options(reply_seconds: float) -> dict[str, Any]:
    # redis-py's own retries would keep callers waiting for seconds, and could run a write twice.
    return {
        "protocol": 2,
        "retry": Retry(NoBackoff(), 0),
        "socket_connect_timeout": _CONNECT_SECONDS,
        "socket_timeout": reply_seconds,
    }


def _summary(error: Exception) -> str:
    """redis-py's messages can quote a connection's settings or a command's arguments."""
    if isinstance(error, redis.sentinel.MasterNotFoundError):
        return "no Sentinel names a primary"
    return str(error)[:200].rstrip(".") or type(error).__name__
