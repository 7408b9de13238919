"""Steady teaching and classifying that remembers what was acknowledged, for tests and benchmarks of faults."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from newkind import Client, Unavailable
from tests.servers import eventually
from tests.tiny import photo, photos

PHOTOS_A_CLASS = 3


class Traffic:
    """Each teach call makes a class of its own, so one that was half written would show."""

    def __init__(self, *clients: Client):
        self.acknowledged: dict[str, list[str]] = {}
        self.outcomes = Counter()
        self._clients, self._done, self._numbers = clients, threading.Event(), itertools.count(100)
        clients[0].teach("steady", photos(1))

    def __enter__(self):
        self._pool = ThreadPoolExecutor(2 * len(self._clients))
        self._loops = [
            self._pool.submit(self._repeat, step, c) for c in self._clients for step in (self._teach, self._classify)
        ]
        return self

    def __exit__(self, *_):
        self._done.set()
        for loop in self._loops:
            loop.result()

    def await_writes(self, count: int = 3):
        target = len(self.acknowledged) + count
        eventually(
            lambda: len(self.acknowledged) >= target or [loop.result() for loop in self._loops if loop.done()], 120
        )

    def audit(self) -> dict[str, int]:
        """Call it once the traffic has ended."""
        client = self._clients[0]
        stored, classes = {example.id for example in client.examples()}, client.classes()
        return {
            "lost": sum(id_ not in stored for ids in self.acknowledged.values() for id_ in ids),
            "half written": sum(each.examples != PHOTOS_A_CLASS for each in classes if each.label != "steady"),
            "wrong answers": self.outcomes["wrong"],
        }

    def _repeat(self, step, client):
        while not self._done.wait(0.01):
            try:
                self.outcomes[step(client)] += 1
            except Unavailable:
                self.outcomes["unavailable"] += 1
                self._done.wait(0.1)

    def _teach(self, client):
        kind = next(self._numbers)
        self.acknowledged[str(kind)] = client.teach(str(kind), photos(kind, PHOTOS_A_CLASS)).example_ids
        return "taught"

    def _classify(self, client):
        """The newest class that was acknowledged must be there, with the very photos that it was taught."""
        label = next(reversed(self.acknowledged.copy()), "steady")
        best = client.classify(photo(1 if label == "steady" else int(label)), only=[label]).candidates[0]
        return "right" if best.label == label and best.similarity > 0.6 else "wrong"


UNHARMED = {"lost": 0, "half written": 0, "wrong answers": 0}
