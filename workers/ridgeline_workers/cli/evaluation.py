"""Commands that measure: evaluate and logs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import Effort, SearchOptions
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish
from ridgeline_workers.cli.output import percent
from ridgeline_workers.cli.runner import CommandRunner


def evaluate(
    sources: options.SourcePaths,
    probes: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="Search with these, and enrol all of the others; repeat.")
    ] = None,
    by_person: Annotated[bool, Option("--by-person", help="Search with all of a person's fingers at once.")] = False,
    positions: Annotated[bool, Option("--positions", help="Tell the search each print's position.")] = False,
    fpir: options.Fpir = SearchOptions.fpir,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    model: options.ModelName = "default",
    all_classes: options.AllClasses = False,
    exhaustive: options.Exhaustive = False,
    effort: options.SearchEffort = Effort.NORMAL,
    workers: options.Processes = None,
    logs: options.LogsPath = options.DEFAULT_LOGS,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write one page with curves, intervals and the worst pairs.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure error rates, class confusion and time on a labelled set, and log the raw results."""
    from ridgeline.evaluation import run
    from ridgeline.evaluation.metrics import metrics
    from ridgeline.evaluation.report import report as as_page
    from ridgeline.evaluation.trials import Design
    from ridgeline.logs.reading import Logs
    from ridgeline.logs.writing import RunLog
    from ridgeline.model.calibration import decibels

    decibels(fpir, "fpir")
    if report and (report.suffix.lower() not in (".html", ".htm") or report.is_dir() or not report.parent.is_dir()):
        raise RidgelineError(f"the report must be a .html file in a folder that exists, not {report}")
    labels, chosen = options.labeller(dpi, name_pattern, column), options.model(model)
    prints, second = options.open_sources(sources, labels), options.open_sources(probes, labels) if probes else None
    search = SearchOptions(fpir=fpir, all_classes=all_classes, exhaustive=exhaustive, effort=effort)
    with RunLog(logs, "evaluate", sources + (probes or []), chosen.spec.name) as log:
        rejections = run.evaluate(
            prints, chosen, Design(search, by_person, positions, second), log, CommandRunner(workers, may_use_ray=False)
        )
    output.note_rejections(rejections, "ridgeline logs --query 'FROM rejections'")
    found = metrics(Logs(logs), log.run)
    if report:
        report.write_text(as_page(Logs(logs), log.run), encoding="utf-8")
    if as_json:
        output.json_line(found)
    else:
        output.table(("measure", "value"), _figures(found).items())
        _show_confusion(found.get("confusion", []))
    finish(rejections)


def logs(
    folder: Annotated[
        Path, Argument(envvar="RIDGELINE_LOGS", help="A folder of logs, or a gallery.")
    ] = options.DEFAULT_LOGS,
    compare: Annotated[
        list[str] | None, Option(metavar="RUN", help="Show this evaluation's metrics; repeat to compare.")
    ] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="Run a DuckDB query over the logs' tables.")] = None,
    as_json: options.Json = False,
) -> None:
    """List logged runs, compare evaluations, or query the logs."""
    from ridgeline.evaluation.metrics import metrics
    from ridgeline.gallery.folder import GalleryFolder
    from ridgeline.logs.reading import Logs

    if compare and query:
        raise RidgelineError("give --compare or --query, not both")
    gallery = GalleryFolder(folder)
    opened = Logs(gallery.logs if gallery.exists() else folder)
    if not compare:
        output.records(opened.query(query or "FROM runs ORDER BY started, run"), as_json)
        return
    known = {row["run"] for row in opened.query("SELECT DISTINCT run FROM prints")}
    if unknown := [run for run in compare if run not in known]:
        raise RidgelineError(f"{folder} has no evaluation called {unknown[0]}")
    found = [metrics(opened, run) for run in compare]
    if as_json:
        output.records(found, as_json)
    else:
        columns = list(map(_figures, found))
        names = dict.fromkeys(name for column in columns for name in column if name != "run")
        output.table(("measure", *compare), ((name, *(column.get(name) for column in columns)) for name in names))


def _figures(found: dict[str, Any]) -> dict[str, object]:
    counts = ("run", "prints", "rejected", "genuine_pairs", "impostor_pairs", "probes")
    figures = {name.replace("_", " "): found[name] for name in counts}
    if found["stranger_probes"]:
        figures["probes with no mate"] = found["stranger_probes"]
    if "eer" in found:
        figures["EER"] = percent(found["eer"])
    for row in found.get("fnmr", ()):
        figures[f"FNMR at FMR {row['fmr']:g}"] = (
            f"{percent(row['fnmr'])} ({percent(row['low'])} to {percent(row['high'])})"
        )
    figures |= {f"mate within rank {row['rank']}": percent(row["found"]) for row in found.get("cmc", ())}
    figures |= {f"FNIR at FPIR {row['fpir']:g}": percent(row["fnir"]) for row in found.get("fnir", ())}
    if found["probes"]:
        figures["threshold"] = found["threshold"]
        figures["mates at or above it"] = percent(found["matched"])
        figures["strangers at or above it"] = percent(found["observed_fpir"])
        figures |= {f"median ms to {stage}": spent for stage, spent in found["median_ms"].items()}
    return figures | {
        f"right in {name.replace('_', ' ')}": percent(share) for name, share in found.get("class_accuracy", {}).items()
    }


def _show_confusion(cells: list[dict[str, Any]]) -> None:
    counts = {(cell["true_pattern"], cell["pattern"]): cell["prints"] for cell in cells}
    truths = sorted({truth for truth, _ in counts})
    given = truths + sorted({pattern for _, pattern in counts} - set(truths))
    if counts:
        rows = ((truth, *(counts.get((truth, pattern), 0) for pattern in given)) for truth in truths)
        output.table(("true class", *given), rows, "Class confusion")
