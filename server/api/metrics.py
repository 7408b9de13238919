"""What /metrics shows. No metric carries a label or a collection's name."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("newkind_requests", "Requests.", ["route", "status"], registry=registry)
        self.latency = Histogram(
            "newkind_request_seconds", "Time to answer.", ["route"], buckets=_BUCKETS, registry=registry
        )
        self.stages = Histogram(
            "newkind_stage_seconds", "A request's time in each stage.", ["stage"], buckets=_BUCKETS, registry=registry
        )
        self.batches = Histogram(
            "newkind_batch_photos", "Photos in a batch.", buckets=[2**n for n in range(9)], registry=registry
        )
        self.answers = Counter("newkind_answers", "Photos, by known, unknown or error.", ["answer"], registry=registry)
        self.queue = Gauge("newkind_queue_photos", "Photos that wait for a worker.", registry=registry)
        self.collections = Gauge("newkind_collections", "Collections.", registry=registry)
        self.classes = Gauge("newkind_classes", "Classes in all collections.", registry=registry)
        self.examples = Gauge("newkind_examples", "Examples in all collections.", registry=registry)
        for answer in ("known", "unknown", "error"):
            self.answers.labels(answer)
