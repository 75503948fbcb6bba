"""What a search costs, extraction aside, as a gallery grows and is divided."""

import os
import pickle
import statistics
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.inputs.captures import Capture
from ridgeline.logs.writing import Row
from ridgeline.prints.features import Features
from ridgeline.runtime.children import Children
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


class _Elsewhere(Holders):
    """Another process holds the partitions, as a node would. Counts the bytes that go to it and come back."""

    def __init__(self) -> None:
        self.holder, self.asked, self.answered = Children("the holding process"), 0, 0

    def ask[Item](self, state: GalleryState, step: Step[Item], partitions: Iterable[str], /) -> list[Item]:
        answers = self.holder.call(_take_step, state.view, step, list(partitions))
        self.asked, self.answered = self.asked + len(pickle.dumps(step)), self.answered + len(pickle.dumps(answers))
        return answers


def _take_step[Item](view: GalleryView, step: Step[Item], partitions: list[str]) -> list[Item]:
    with view.latest() as state:
        return Holders().ask(state, step, partitions)


def costs(path: Path, people: Sequence[Person], among: int) -> Row:
    """Search for strangers on one core, and time the gallery as one partition of a nation of `among` prints."""
    return processes.on_one_core(_costs, path, people, among)


def router_costs(path: Path, people: Sequence[Person]) -> Row:
    """The memory of a process that only routes, and the bytes that a person's search exchanges with one holder."""
    return processes.on_one_core(_router_costs, path, people)


def _router_costs(path: Path, people: Sequence[Person]) -> Row:
    with GalleryView(GalleryFolder(path)).latest() as state, closing((holders := _Elsewhere()).holder):
        for person in people:
            Router(state, holders).identify("", person, SearchOptions(), Stopwatch())
    return {
        "router_bytes": processes.tree_bytes(os.getpid(), private=True),
        "asked_bytes": holders.asked // len(people),
        "answered_bytes": holders.answered // len(people),
    }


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
        return row | {
            "private_bytes": processes.tree_bytes(os.getpid(), private=True),
            "index_bytes": sum(each.stat().st_size for each in path.rglob("*.faiss")),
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
        processes.ridgeline("divide", copy, "--partitions", partitions)
        known |= {"partitions": partitions}
        yield known | _served(copy, people) | {"ray": False}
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
