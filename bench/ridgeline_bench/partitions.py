"""What a search costs, extraction aside, as a gallery grows and is divided."""

import os
import pickle
import statistics
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.inputs.captures import Capture
from ridgeline.logs.writing import Row
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import Item
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search.holders import Holders, Step
from ridgeline.search.person import Search
from ridgeline.search.router import Router
from ridgeline.search.shortlist import LeadFinder
from ridgeline_bench import processes
from ridgeline_bench.client import Client, serving
from ridgeline_schemas.requests import SearchOptions

Person = Sequence[Features]
SEARCH_STAGES = "index", "rerank", "decide"


@dataclass
class _Weighing(Holders):
    """Counts the bytes that a node would be sent, and that each partition would answer with."""

    asked: int = 0
    answered: int = 0

    def ask(self, state: GalleryState, step: Step[Item], partitions: Iterable[str], /) -> list[Item]:
        self.asked += len(pickle.dumps(step))
        answers = super().ask(state, step, partitions)
        self.answered += len(pickle.dumps(answers))
        return answers


def costs(path: Path, people: Sequence[Person], among: int) -> Row:
    """Search for strangers on one core, and time the gallery as one partition of a nation of `among` prints."""
    return processes.on_one_core(_costs, path, people, among)


def _costs(path: Path, people: Sequence[Person], among: int) -> Row:
    info, fingers = Gallery(path).info(), [[each] for person in people for each in person]
    with GalleryView(GalleryFolder(path)).latest() as state:
        for person in people:  # so that their templates are in memory, whichever gallery was read last
            Router(state).identify("", person, SearchOptions(), Stopwatch())
        row: Row = {"prints": info.prints, "filler": info.filler, "among": among}
        for name, probes in (("finger", fingers), ("person", people)):
            for _ in range(2):
                found = [Router(state).identify("", each, SearchOptions(), Stopwatch()) for each in probes]
                as_partition = [_first_step(state, each, among) for each in probes]
            row[f"{name}_ms"] = statistics.median(sum(each.milliseconds.values()) for each in found)
            row[f"{name}_codes"] = max(each.searched.codes for each in found)
            row[f"{name}_partition_ms"] = statistics.mean(as_partition)
        Router(state, weights := _Weighing()).identify("", people[0], SearchOptions(), Stopwatch())
        return row | {
            "private_bytes": processes.tree_bytes(os.getpid(), private=True),
            "index_bytes": sum(each.stat().st_size for each in path.rglob("*.faiss")),
            "asked_bytes": weights.asked,
            "answered_bytes": weights.answered,
        }


def _first_step(state: GalleryState, prints: Person, among: int) -> float:
    """Milliseconds to find a partition's leads, without making the queries, which a process does once for many."""
    finder = LeadFinder(Search(prints, np.arange(len(prints)), SearchOptions(), frozenset(), None, among, 0))
    finder.planned(state)
    started = time.perf_counter()
    for name in state.partitions:
        finder(state, name)
    return 1000 * (time.perf_counter() - started)


def divided(path: Path, partitions: int, people: Sequence[Sequence[Capture]]) -> Iterator[Row]:
    """The same searches through the service: before and after dividing a copy, and then on a local Ray node."""
    with TemporaryDirectory(dir=path.parent) as scratch:
        copy, info = processes.clone(path, Path(scratch) / "gallery"), Gallery(path).info()
        known = {"prints": info.prints, "filler": info.filler}
        yield known | _served(copy, people) | {"partitions": 1, "ray": False}
        seconds = processes.ridgeline("divide", copy, "--partitions", partitions).seconds
        known |= {"partitions": partitions}
        yield known | _served(copy, people) | {"ray": False, "divide_seconds": seconds}
        for cores in (1, 2):
            with processes.node(cores) as address:
                yield known | _served(copy, people, "--ray-address", address) | {"ray": True, "cores": cores}


def _served(gallery: Path, people: Sequence[Sequence[Capture]], *options: object) -> Row:
    row: Row = {"cores": 1, "index_bytes": sum(each.stat().st_size for each in gallery.rglob("*.faiss"))}
    with serving(gallery, "--workers", 1, *options) as server:
        client = Client(server)
        for name, probes in (("finger", [[each] for person in people for each in person]), ("person", people)):
            for _ in range(2):
                answers = [client.ask("POST", "/v1/identify", [e.read() for e in each])[1] for each in probes]
            times = [sum(each["milliseconds"].get(stage, 0) for stage in SEARCH_STAGES) for each in answers]
            row[f"{name}_ms"] = statistics.median(times)
    return row
