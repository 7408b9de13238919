from typing import Any

from benchmarks.peers import eager


class Handler:
    def initialize(self, context: Any) -> None:
        self._model = eager.Eager()

    def handle(self, batch: list[dict[str, Any]], context: Any) -> list[dict[str, int]]:
        return self._model.classify([bytes(request["body"]) for request in batch])
