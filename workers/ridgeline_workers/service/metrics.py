"""What the service counts, for Prometheus and for its page. No label holds a subject."""

from collections import deque
from functools import partial

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from ridgeline.gallery.folder import GalleryFolder
from ridgeline_schemas.results import Identification

RECENT = 500  # searches
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 1, 3, 10)


class Metrics:
    def __init__(self, folder: GalleryFolder) -> None:
        self.registry = CollectorRegistry()
        counter = partial(Counter, namespace="ridgeline", registry=self.registry)
        gauge = partial(Gauge, namespace="ridgeline", registry=self.registry)
        histogram = partial(Histogram, namespace="ridgeline", registry=self.registry, buckets=_SECONDS)
        self.requests = counter("requests", "HTTP requests", ["route", "status"])
        self.admitted = gauge("requests_admitted", "Requests that are being worked on or wait in the queue")
        self.servers = gauge("shards", "Nodes that hold partitions and answer")
        self.background_failures = counter(
            "background_failures", "Failed rounds of merging, logging or placing partitions"
        )
        self._searches = histogram("search_seconds", "Searches, with their time in the queue", ["status"])
        self._stages = histogram("stage_seconds", "Stages of searches", ["stage"])
        self._recent = deque[float](maxlen=RECENT)
        gauge("subjects", "Enrolled subjects").set_function(lambda: folder.totals().subjects)
        gauge("prints", "Enrolled prints").set_function(lambda: folder.totals().prints)
        gauge("segments", "The gallery's segments").set_function(lambda: len(folder.totals().segments))

    def searched(self, found: Identification, seconds: float) -> None:
        self._searches.labels(found.status).observe(seconds)
        for stage, milliseconds in found.milliseconds.items():
            self._stages.labels(stage).observe(milliseconds / 1000)
        if found.prints:
            self._recent.append(1000 * seconds)

    def recent(self) -> dict[str, float | None]:
        times = list(self._recent)
        p50, p99 = np.percentile(times, (50, 99)).round(1).tolist() if times else (None, None)
        return {"recent_searches": len(times), "p50_ms": p50, "p99_ms": p99}
