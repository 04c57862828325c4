"""Prometheus metrics. No label holds text from a request."""

import os
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from graphtide.service.settings import METRICS_VARIABLE

_BUCKETS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    """Counts of one process, or of all workers if they share a folder."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        shared = METRICS_VARIABLE in os.environ
        if shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        own = None if shared else self._registry
        seconds = Histogram(
            "graphtide_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=own,
        )
        nodes = Counter(
            "graphtide_nodes", "Nodes in replies to predict and add.", ["outcome"], registry=own
        )
        self.seconds = cache(seconds.labels)
        self.placed, self.unplaced = nodes.labels("placed"), nodes.labels("unplaced")

    def render(self, stamp: dict[str, int]) -> bytes:
        return generate_latest(self._registry) + generate_latest(_StoreGauges(stamp))


class _StoreGauges(Collector):
    def __init__(self, stamp: dict[str, int]) -> None:
        self._stamp = stamp

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, value in self._stamp.items():
            yield GaugeMetricFamily(f"graphtide_store_{name}", f"The store's {name}.", value)
