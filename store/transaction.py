"""Reading a collection at one version, and changing it in one atomic step."""

import random
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from newkind.errors import NotFound, Unavailable
from newkind.store.database import FORMAT, Changed, Command, Database, require_known_format
from newkind.store.layout import COLLECTIONS, Layout, LogEntry, State

T = TypeVar("T")

LOG_LENGTH = 1000
PAGE = 500
"""Arguments in one command: far below what Lua can unpack, and little enough that Redis stays responsive."""
_PATIENCE_SECONDS = 10


def pages(items: Sequence[T], size: int = PAGE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def number(version: str) -> int:
    return int(version.partition("-")[0] or 0)


class Transaction:
    """Reads see the version that it began at, or raise Changed. Writes wait for `commit`."""

    def __init__(self, database: Database, collection: str) -> None:
        self.database = database
        self.keys = Layout(collection)
        format_, version, state = database.read("HMGET", self.keys.state, "format", "version", "state")
        require_known_format(int(format_ or FORMAT))
        self.version: str = (version or b"").decode()
        self.found = State.model_validate_json(state) if state else None
        self.changed_classes: set[str] = set()
        self._parent = self.version
        self._writes: list[Command] = []

    @property
    def state(self) -> State:
        if self.found is None:
            raise NotFound(f"There is no collection {self.keys.collection!r}. Teaching a class creates it.")
        return self.found

    def create(self, state: State) -> None:
        self.database.write("SADD", COLLECTIONS, self.keys.collection)
        self.found = state
        self.break_log()

    def break_log(self) -> None:
        """For a write that changes everything. The log then leads here from no earlier version, so workers reload."""
        self._parent = ""

    def reads(self, commands: Sequence[Command]) -> list[Any]:
        return self.database.batch("read", commands, (self.keys.state, self.version))

    def read(self, *command: Any) -> Any:
        return self.reads([command])[0]

    def values(self, key: str, fields: Sequence[str | int]) -> list[Any]:
        commands = [("HMGET", key, *page) for page in pages(fields)]
        return [value for page in self.reads(commands) for value in page] if commands else []

    def lasting_values(self, key: str, fields: Sequence[str]) -> list[Any]:
        """Like `values`, but page by page at whatever version is current, so that writers cannot starve it."""
        return [value for page in pages(fields) for value in self.database.read("HMGET", key, *page)]

    def write(self, *command: Any) -> None:
        self._writes.append(command)

    def write_each(self, command: Command, items: Sequence[Any]) -> None:
        for page in pages(items):
            self.write(*command, *page)

    def commit(self, *, frees_memory: bool = False) -> None:
        """Also for a write that turned out to change nothing: the first try may not have reached the replicas."""
        if self.found is None:
            self.write("UNLINK", self.keys.state)
        else:
            count = number(self.version) + 1
            # A random part in every version shows up a flushed, restored or re-created collection.
            version = f"{count}-{secrets.token_hex(8)}"
            entry = LogEntry(parent=self._parent, version=version, classes=sorted(self.changed_classes))
            self.write("HSET", self.keys.log, count, entry.model_dump_json())
            self.write("HDEL", self.keys.log, count - LOG_LENGTH)
            state = self.found.model_dump_json()
            self.write("HSET", self.keys.state, "format", FORMAT, "version", version, "state", state)
        self.database.batch("delete" if frees_memory else "write", self._writes, (self.keys.state, self.version))
        if not self.version:  # Again, in case a delete of the same name has just taken it off the list.
            self.database.write("SADD", COLLECTIONS, self.keys.collection)


def transact(database: Database, collection: str, action: Callable[[Transaction], T]) -> T:
    """Runs `action`, and again from the start whenever another writer got in first."""
    waited, pause = 0.0, 0.002
    while waited < _PATIENCE_SECONDS:
        try:
            return action(Transaction(database, collection))
        except Changed:
            time.sleep(random.uniform(0, 2 * pause))
            waited, pause = waited + pause, min(2 * pause, 0.03)
    raise Unavailable(f"The collection {collection!r} is changing too fast for this request. Try again.")
