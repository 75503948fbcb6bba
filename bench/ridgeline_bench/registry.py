"""What a registry's two frequent calls add to the work that they cannot avoid."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline import Gallery
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row
from ridgeline.operations import enrolling
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.runtime.processors import available_processors
from ridgeline_bench import processes
from ridgeline_bench.client import Client, Server, serving

Person = Sequence[Capture]


def costs(path: Path, people: Sequence[tuple[Person, Person]]) -> Row:
    """Median times for strangers to the gallery, who each have two sets of prints. Each person meets every call."""
    times = defaultdict[str, list[float]](list)

    def timed(name: str, call: Callable[..., object], *given: object, **named: object) -> None:
        started = time.perf_counter()
        call(*given, **named)
        times[name].append(1000 * (time.perf_counter() - started))

    with TemporaryDirectory(dir=path.parent) as scratch:
        gallery = Gallery(copy := processes.clone(path, Path(scratch) / "gallery"))
        opened, held = OpenGallery(copy), gallery.info()
        extractor = load(opened.model()).extractor

        def extract(person: Person) -> object:
            return list(extractor.extract_all(person))

        for number, (first, _) in enumerate(people):
            rows = Sources([[replace(each, subject="unchecked") for each in first]])
            timed("unchecked_ms", enrolling.ingest, opened, rows)
            gallery.delete("unchecked")
            timed("first_ms", extract, first)
            timed("identify_ms", gallery.identify, _images(first))
            timed("enrol_ms", gallery.enrol, f"new {number}", _images(first), on_duplicate="allow")
        half = len(people) // 2  # One call's caches must not help the other, so they take each person far apart.
        for number, (_, second) in enumerate(people):
            timed("verify_ms", gallery.verify, f"new {number}", _images(second))
            timed("extract_ms", extract, people[number - half][1])
        times["extract_ms"] = times["extract_ms"][half:] + times["extract_ms"][:half]
        del gallery, opened  # Their logs are written while the folder is still there.

    def beyond(longer: str, shorter: str) -> float:
        return statistics.median(a - b for a, b in zip(times[longer], times[shorter], strict=True))

    return {
        "prints": held.prints,
        "filler": held.filler,
        "fingers": len(people[0][0]),
        "extract_ms": statistics.median(times["extract_ms"]),
        "verify_ms": beyond("verify_ms", "extract_ms"),
        "search_ms": beyond("identify_ms", "first_ms"),
        "unchecked_ms": statistics.median(times["unchecked_ms"]),
        "check_ms": beyond("enrol_ms", "unchecked_ms"),
    }


def enrolment_rates(path: Path, prints: Sequence[Capture]) -> Iterator[Row]:
    """Enrolments a second over HTTP, from one client and from enough to keep every core busy."""
    for clients in (1, 2 * available_processors()):
        with TemporaryDirectory(dir=path.parent) as scratch:
            held = Gallery(copy := processes.clone(path, Path(scratch) / "gallery")).info()
            with serving(copy) as server, ThreadPoolExecutor(clients) as threads:
                shares, started = [prints[each::clients] for each in range(clients)], time.perf_counter()
                list(threads.map(_enrol_all, [server] * clients, shares))
                rate = len(prints) / (time.perf_counter() - started)
        yield {"prints": held.prints, "filler": held.filler, "clients": clients, "enrolments_a_second": rate}


def _images(person: Person) -> dict[int | str, bytes]:
    return {each.finger: each.read() for each in person}


def _enrol_all(server: Server, prints: Sequence[Capture]) -> None:
    client = Client(server)
    for each in prints:
        client.ask("POST", f"/v1/subjects/{each.subject}/prints", [each.read()])
