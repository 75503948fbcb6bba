"""The demo: generate prints, ingest them through Ray, and identify new impressions and strangers."""

import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from ridgeline import operations
from ridgeline.runtime.files import make_new_folder
from ridgeline.runtime.processors import available_processors
from ridgeline_schemas.results import Identification, Status
from ridgeline_workers.cli import options, output, serving
from ridgeline_workers.cli.runner import CommandRunner
from ridgeline_workers.service.settings import Settings

FINGERS = 2
SHOWN = (6, 3)  # of the known and of the strangers


def demo(
    folder: Annotated[Path | None, Argument(help="A new folder, to keep the prints and the gallery in.")] = None,
    subjects: Annotated[int, Option(min=1, help="People to enrol, with two fingers each.")] = 200,
    seed: options.Seed = 0,
    serve: Annotated[bool, Option("--serve", help="Then serve the gallery, with a page of prints to try.")] = False,
    port: serving.Port = Settings.port,
    as_json: options.Json = False,
) -> None:
    """Generate prints, ingest them through Ray, and identify new impressions and some strangers."""
    with TemporaryDirectory() as scratch:
        folder = (folder or Path(scratch)).absolute()
        make_new_folder(folder)
        seconds = _enrol(folder, subjects, seed)
        known = _search(folder, range(min(subjects, 40)), seed)
        strangers = _search(folder, range(subjects, subjects + 10), seed)
        _summarise(subjects, seconds, known, strangers, as_json)
        if serve:
            (samples := Path(scratch) / "samples").mkdir()
            for kind, found in (("enrolled", known[: SHOWN[0] - 2]), ("stranger", strangers[:2])):
                for each in found:
                    shutil.copy(folder / "probes" / f"{each.probe}.png", samples / f"{kind}-{each.probe}.png")
            serving.run_service(folder / "gallery", Settings(port=port, samples=samples), as_json)


def _summarise(
    subjects: int, seconds: float, known: list[Identification], strangers: list[Identification], as_json: bool
) -> None:
    searches = known + strangers
    summary = {
        "subjects": subjects,
        "ingest_seconds": round(seconds, 1),
        "known": len(known),
        "identified": sum(each.subject == each.probe for each in known),
        "strangers": len(strangers),
        "turned_away": sum(each.status is not Status.MATCH for each in strangers),
        "wrong_matches": sum(each.subject not in (None, each.probe) for each in searches),
        "median_ms": round(statistics.median(sum(each.milliseconds.values()) for each in searches), 1),
    }
    if not as_json:
        rows = [_row(each, "enrolled") for each in known[: SHOWN[0]]] + [
            _row(each, "a stranger") for each in strangers[: SHOWN[1]]
        ]
        output.table(
            ("probe", "who is", "status", "best candidate", "score", "threshold", "ms"), rows, "Some of the searches"
        )
        print("\nAll of them (generated prints, one finger a search)")
    output.record(summary, as_json)


def _enrol(folder: Path, subjects: int, seed: int) -> float:
    """Generate and ingest the people. Returns the seconds that the ingest took, Ray's start included."""
    from ridgeline.generator.output import PrintSet
    from ridgeline.inputs.sources import Sources
    from ridgeline_workers.generation import generate_set

    order, shards = PrintSet(seed, range(subjects), FINGERS, range(1, 2)), folder / "shards"
    output.note(
        f"Generating {len(order)} prints. The first run also compiles Ridgeline's kernels, which takes a minute."
    )
    shards.mkdir()
    generate_set(shards, order, True, CommandRunner())
    workers = min(available_processors(), 4)
    output.note(f"Ingesting them with {workers} Ray workers.")
    with options.open_gallery(folder / "gallery", "demo", [shards], CommandRunner(workers)) as gallery:
        gallery.folder.create(None)
        started = time.perf_counter()
        operations.enrolling.ingest(gallery, Sources.open([shards]))
    return time.perf_counter() - started


def _search(folder: Path, subjects: range, seed: int) -> list[Identification]:
    from ridgeline import Gallery
    from ridgeline.generator.output import PrintSet

    gallery, paths = Gallery(folder / "gallery"), []
    (folder / "probes").mkdir(exist_ok=True)
    for given in PrintSet(seed, subjects, 1, range(2, 3)).prints():
        paths.append(folder / "probes" / f"{given.subject}.png")
        paths[-1].write_bytes(given.read())
    gallery.identify(paths[0], all_classes=True)  # Loading the gallery and the kernels is no search's time.
    return [gallery.identify(path) for path in paths]


def _row(found: Identification, truth: str) -> tuple[object, ...]:
    best = (found.candidates[0].subject, found.candidates[0].score) if found.candidates else (None, None)
    return (found.probe, truth, found.status, *best, found.threshold, round(sum(found.milliseconds.values()), 1))
