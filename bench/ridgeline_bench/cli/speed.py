"""Commands that measure time and memory."""

from enum import StrEnum
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ridgeline.errors import RidgelineError
from ridgeline.prints.values import without_secrets
from ridgeline_bench.cli.quality import Data
from ridgeline_schemas.requests import Effort
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.runner import CommandRunner

if TYPE_CHECKING:
    from ridgeline.inputs.captures import Capture
    from ridgeline_bench.results import Results

SAMPLE = 1000  # images
RESULTS = Path("ridgeline-bench.duckdb")
ResultsPath = Annotated[Path, Option("--results", help="The DuckDB file of measurements.")]
WorkFolder = Annotated[
    Path, Argument(metavar="FOLDER", help="For the prints and galleries, which later runs use again.")
]


class Part(StrEnum):
    INGEST = "ingest"
    SEARCH = "search"
    PEOPLE = "people"
    RECALL = "recall"
    GROWTH = "growth"
    PARTITIONS = "partitions"
    BATCH = "batch"
    DEDUP = "dedup"
    SERVICE = "service"
    REGISTRY = "registry"
    SOAK = "soak"
    TIMINGS = "timings"


def scale(
    data: Data,
    folder: WorkFolder,
    crowd: Annotated[int, Option(min=100, help="Generated prints that go through the extractor.")] = 20_000,
    people: Annotated[int, Option(min=40, help="Generated people of ten fingers, for `dedup` and `recall`.")] = 5000,
    prints: Annotated[int, Option(min=100, help="Padded with filler.")] = 1_000_000,
    largest: Annotated[int, Option(min=100, help="The same, for `growth` alone.")] = 4_000_000,
    soak_seconds: Annotated[float, Option(min=1)] = 600,
    only: Annotated[list[Part] | None, Option(help="Run this part alone; repeat for several.")] = None,
    results: ResultsPath = RESULTS,
    as_json: options.Json = False,
) -> None:
    """The standard run. It gives every figure of time and memory in the docs."""
    measured = _open(results)
    from ridgeline_bench.scale import Scale

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    sizes = crowd, people, max(prints, crowd), max(largest, prints, crowd)
    run = Scale(folder.absolute(), data.absolute(), *sizes, soak_seconds, measured, output.note)
    for part in only or Part:
        getattr(run, part)()
    _show(measured, as_json)


def size(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE...]", help="Some of your prints. By default, generated ones.")
    ] = None,
    people: Annotated[int, Option(min=1, help="The registry to project to, at ten fingers each.")] = 1_000_000,
    prints: Annotated[int, Option(min=100, help="Filler to measure among; each takes 10 kB here.")] = 200_000,
    as_json: options.Json = False,
) -> None:
    """A short report, in a few minutes: this machine's speed with your prints, and what a registry would need."""
    from ridgeline.generator.output import PrintSet
    from ridgeline_bench import sizing

    captures = _first_prints(sources, SAMPLE) if sources else list(PrintSet(0, range(30), 10, range(1, 2)).prints())
    with TemporaryDirectory(dir=Path.cwd()) as scratch:
        output.record(sizing.report(captures, Path(scratch), prints, people), as_json)


def ingest(
    sources: options.SourcePaths,
    workers: Annotated[
        list[int] | None, Option(min=0, help="Repeat for several. By default 1, 2, 4... and all cores.")
    ] = None,
    results: ResultsPath = RESULTS,
    as_json: options.Json = False,
) -> None:
    """Throughput and peak memory of ingesting your prints, by the number of workers."""
    measured = _open(results)
    from ridgeline_bench import throughput

    for count in workers or throughput.core_counts():
        with TemporaryDirectory(dir=results.absolute().parent) as scratch:
            measured.add("ingests", [throughput.ingest(Path(scratch), sources, count)])
    _show(measured, as_json, "ingests")


def search(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    probes: Annotated[int, Option(min=1, help="The most prints to time one by one.")] = 200,
    results: ResultsPath = RESULTS,
    as_json: options.Json = False,
) -> None:
    """Latency by stage and effort, batch throughput, memory and cold start, for your gallery and probes."""
    measured = _open(results)
    from ridgeline_bench import latency, throughput

    prints = _first_prints(sources, probes)
    measured.add("galleries", [latency.costs(gallery.absolute())])
    measured.add(
        "searches", latency.searches(gallery, {Path(without_secrets(sources[0])).name: prints}, list(Effort), prints)
    )
    measured.add("batches", throughput.batches(gallery, sources))
    _show(measured, as_json, "latency", "stages", "efforts", "galleries", "batches")


def service(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    results: ResultsPath = RESULTS,
    as_json: options.Json = False,
) -> None:
    """What HTTP adds to a search, and the service's throughput by cores."""
    measured = _open(results)
    from ridgeline_bench import service

    measured.add("services", service.speeds(gallery.absolute(), _first_prints(sources, 200)))
    _show(measured, as_json, "services")


def fill(
    gallery: options.GalleryPath,
    prints: Annotated[int, Option(min=1, help="How many to add.")],
    like: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Prints to mirror for it. By default, generated ones.")
    ] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Pad a gallery with made-up templates. They are for timing, and raise the threshold as real prints would."""
    from ridgeline_bench import crowd, filler, sets

    folder = options.open_gallery(gallery).folder
    folder.create(None)
    captures = _first_prints(like, 5 * SAMPLE) if like else []
    donors = crowd.extract(sets.mirror_images(captures), folder.model(folder.catalogue()))
    if like and not donors:
        raise RidgelineError("none of the prints is usable")
    filler.fill(folder, prints, CommandRunner(workers), donors)
    output.record(vars(folder.info()), as_json)


def report(
    folder: Annotated[Path, Argument(help="For the plots. Tables marked in its Markdown pages are renewed.")],
    results: ResultsPath = RESULTS,
    as_json: options.Json = False,
) -> None:
    """Draw the plots and tables of the results."""
    if not results.exists():
        raise RidgelineError(f"{results} does not exist; measure something first")
    if not find_spec("matplotlib"):
        raise RidgelineError("the plots need matplotlib: in Ridgeline's folder, run pip install '.[bench]'")
    measured = _open(results)
    from ridgeline_bench import report

    report.report(measured, folder)
    _show(measured, as_json)


def _first_prints(sources: list[str], count: int) -> list[Capture]:
    prints = [each for each in islice(options.open_sources(sources), count) if not each.fault]
    if not prints:
        raise RidgelineError("none of the prints can be read")
    return prints


def _open(path: Path) -> Results:
    from ridgeline_bench.results import Results

    return Results(path)


def _show(results: Results, as_json: bool, *names: str) -> None:
    from ridgeline_bench.tables import QUERIES

    for name in names or QUERIES:
        if rows := results.query(QUERIES[name]):
            output.records([{"table": name} | row for row in rows] if as_json else rows, as_json, name)
