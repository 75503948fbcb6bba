"""Ingest, batch search and dedup, each timed as a whole command, start-up included."""

import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ridgeline import Gallery
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.runtime.processors import available_processors
from ridgeline_bench import processes

RATE_SAMPLE = 1000  # prints


def core_counts() -> list[int]:
    """The numbers of cores to measure with: 1, 2, 4... and all."""
    cores = available_processors()
    return sorted({*(1 << power for power in range(cores.bit_length())), cores})


def ingest(gallery: Path, sources: Sequence[Path | str], workers: int) -> Row:
    """Time an ingest into a new gallery, with a core for each worker."""
    rate = processes.on_one_core(extraction_rate, list(itertools.islice(Sources.open(sources), RATE_SAMPLE)))
    ran = processes.ridgeline("ingest", gallery, *sources, "--workers", workers, "--json", cores=max(workers, 1))
    prints = ran.lines[0]["enrolled"] + ran.lines[0]["rejected"]
    return {
        "prints": prints,
        "workers": workers,
        "seconds": ran.seconds,
        "peak_bytes": ran.peak_bytes,
        "one_core_rate": rate,
    }


def batches(gallery: Path, sources: Sequence[Path | str]) -> Iterator[Row]:
    info = Gallery(gallery).info()
    for cores in core_counts():
        ran = processes.ridgeline("identify", gallery, *sources, "--json", cores=cores)
        yield {
            "prints": info.prints,
            "filler": info.filler,
            "probes": len(ran.lines),
            "cores": cores,
            "seconds": ran.seconds,
        }


def dedup(gallery: Path, planted: set[frozenset[str]]) -> Row:
    info, ran = Gallery(gallery).info(), processes.ridgeline("dedup", gallery, "--json")
    found = {frozenset(line["subjects"]) for line in ran.lines}
    return {
        "subjects": info.subjects,
        "prints": info.prints,
        "planted": len(planted),
        "found": len(found & planted),
        "false_pairs": len(found - planted),
        "threshold": ran.lines[0]["threshold"] if found else None,
        "seconds": ran.seconds,
    }


def extraction_rate(prints: Sequence[Capture]) -> float:
    """Prints a second, of decoding and extraction alone."""
    loaded = load_model(Model.find())
    loaded.extractor.extract(prints[0])
    started = time.perf_counter()
    list(loaded.extractor.extract_all(prints))
    return len(prints) / (time.perf_counter() - started)
