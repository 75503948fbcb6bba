"""The HTTP service's latency beside a search in process, and its throughput."""

import itertools
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline import Gallery, RidgelineError
from ridgeline.inputs.captures import Capture
from ridgeline.logs.writing import Row
from ridgeline_bench import processes, throughput
from ridgeline_bench.client import Client, Server, serving

LOAD_SECONDS = 12
CLIENTS_A_CORE = 3
IN_TURNS = 20  # searches one way, then the same the other way


def speeds(path: Path, prints: Sequence[Capture]) -> Iterator[Row]:
    images = [each.read() for each in prints]
    with TemporaryDirectory(dir=path.parent) as scratch:
        gallery = Gallery(copy := processes.clone(path, Path(scratch) / "gallery"))
        for cores in throughput.core_counts():
            with serving(copy, cores=cores) as server, ThreadPoolExecutor(CLIENTS_A_CORE * cores) as threads:
                medians = _medians(gallery, Client(server), images)
                shares = (images[i:] + images[:i] for i in range(CLIENTS_A_CORE * cores))
                rate = sum(threads.map(partial(_rate, server), shares))
            info = gallery.info()
            yield medians | {"prints": info.prints, "filler": info.filler, "cores": cores, "searches_a_second": rate}


def _medians(gallery: Gallery, client: Client, images: list[bytes]) -> Row:
    ways = {"in_process_ms": gallery.identify, "http_ms": partial(_search, client)}
    gallery.identify(images[0], all_classes=True)
    times: dict[str, list[float]] = {name: [] for name in ways}
    for start in range(0, len(images), IN_TURNS):
        for name, search in ways.items():
            for image in images[start : start + IN_TURNS]:
                started = time.perf_counter()
                search(image)  # type: ignore[operator]
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(each) for name, each in times.items()}


def _rate(server: Server, images: list[bytes]) -> float:
    client, started = Client(server), time.perf_counter()
    for done, image in enumerate(itertools.cycle(images), 1):  # noqa: B007
        _search(client, image)
        if time.perf_counter() - started > LOAD_SECONDS:
            break
    return done / (time.perf_counter() - started)


def _search(client: Client, image: bytes) -> None:
    status, answer = client.ask("POST", "/v1/identify", [image])
    if status not in (200, 422):
        raise RidgelineError(f"the service answered {status}: {answer}")
