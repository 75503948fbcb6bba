"""Grouping the prints of a source into probes."""

from collections import Counter
from collections.abc import Iterator

from ridgeline.gallery.snapshot import Snapshot
from ridgeline.inputs.sources import Sources
from ridgeline.pipeline import Features
from ridgeline.search.router import identify
from ridgeline.timing import Stopwatch
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification, Rejection


def identify_all(snapshot: Snapshot, sources: Sources, options: SearchOptions) -> Iterator[Identification]:
    """Prints of one subject make one probe, answered once its last print is read.

    Files that only share a name, in different folders, are separate probes, and so is each row without a subject.
    """
    keys = [(given.subject, given.named_from if given.subject else given.source) for given in sources]
    awaited = Counter(keys)
    waiting: dict[tuple[str, str | None], tuple[list[Features | Rejection], Stopwatch]] = {}
    for key, given in zip(keys, sources, strict=True):
        extracted, stopwatch = waiting.setdefault(key, ([], Stopwatch()))
        extracted.append(snapshot.pipeline.extract(given, stopwatch))
        if len(extracted) == awaited[key]:
            del waiting[key]
            yield identify(snapshot, given.subject, extracted, options, stopwatch)
