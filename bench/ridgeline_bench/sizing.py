"""A short report on one machine and one set of prints, with what a registry of some size would need."""

import platform
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ridgeline.errors import RidgelineError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.captures import Capture
from ridgeline.logs.writing import Row
from ridgeline.runtime.parallel import slices
from ridgeline.runtime.processors import available_processors
from ridgeline_bench import crowd, filler, partitions, processes, sets, throughput
from ridgeline_bench.searches import RUNNER

FINGERS = 10
PROBES = 15  # people


def report(captures: Sequence[Capture], scratch: Path, prints: int, people: int) -> Row:
    """Measure among so many prints of filler, made from these captures' mirror images, and scale that to `people`."""
    found = [each for _, each in crowd.extract(captures)]
    if len(found) < 2 * FINGERS:
        raise RidgelineError(f"this needs {2 * FINGERS} usable prints, and the sources have {len(found)}")
    (folder := GalleryFolder(scratch / "gallery")).create(None)
    readable = {each.source for each in found}
    donors = crowd.extract(sets.mirror_images(captures))
    filler.fill(folder, prints, RUNNER, donors, statistics.mean(len(each.template.anchors) for each in found))
    hands = list(slices(found[: len(found) // FINGERS * FINGERS], FINGERS))[:PROBES]
    strangers = [[replace(each, finger=n, stated=n) for n, each in enumerate(hand, 1)] for hand in hands]
    everyone = FINGERS * people
    cost = partitions.costs(folder.path, strangers, max(everyone, prints))
    rate = processes.on_one_core(throughput.extraction_rate, captures) * len(found) / len(captures)
    index, template = cost["index_bytes"] / prints, statistics.mean(len(each.template.stored) for each in found)
    image = sum(len(each.read()) for each in captures if each.source in readable) / len(found)
    person = (cost["person_ms"] + cost["person_partition_ms"] * max(everyone / prints - 1, 0)) / 1000
    return {
        "processor": _processor(),
        "cores": available_processors(),
        "prints_a_second_a_core": round(rate),
        "index_kb_a_print": round(index / 1e3, 2),
        "template_kb_a_print": round(template / 1e3, 1),
        "image_kb_a_print": round(image / 1e3, 1),
        "measured_among": prints,
        "finger_ms": round(cost["finger_ms"], 1),
        "person_ms": round(cost["person_ms"], 1),
        "projected_people": people,
        "projected_memory_gb": round(index * everyone / 1e9, 1),
        "projected_disk_gb": round((index + template + image) * everyone / 1e9, 1),
        "projected_person_core_seconds": round(person, 3),
        "projected_ingest_core_hours": round(everyone / rate / 3600, 1),
        "projected_dedup_core_hours": round(people * person / 3600, 1),
    }


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
