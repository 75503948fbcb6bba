"""Commands that look at prints: identify, verify, classify and inspect."""

from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import DEFAULT_FMR, Effort, SearchOptions
from ridgeline_schemas.results import Candidate, Identification
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish

SEARCHES_A_FILE = 500  # of the logs

ImagePath = Annotated[Path, Argument(metavar="IMAGE", exists=True, dir_okay=False)]


def identify(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = SearchOptions.top,
    fpir: options.Fpir = SearchOptions.fpir,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    effort: options.SearchEffort = Effort.NORMAL,
    all_classes: options.AllClasses = False,
    exhaustive: options.Exhaustive = False,
    workers: options.Processes = None,
    as_json: options.Json = False,
) -> None:
    """Say whose fingers these are. Prints of one subject make one probe."""
    from ridgeline.logs import RunLog
    from ridgeline.search.probes import Probes
    from ridgeline_workers.batch import identify_all

    view = options.view(gallery)
    folder, model = view.folder, view.folder.manifest().model
    probes = Probes(options.open_sources(sources, dpi, name_pattern, column))
    results = identify_all(view, probes, SearchOptions(top, fpir, all_classes, exhaustive, effort), workers)
    shown, any_rejected = [], False
    # A gallery can be searched where it is mounted read-only, or its disk is full.
    unlogged = cache(lambda cause: output.note(f"the searches are not logged: {cause}"))
    with RunLog(folder.logs, "identify", sources, model, unlogged) as log:
        for found in output.track(results, len(probes), "searching"):
            log.note_search(found)
            log.flush(SEARCHES_A_FILE)
            any_rejected |= bool(found.rejections)
            if as_json:
                output.json_line(found)
            else:
                shown += _candidate_rows(found)
    if not as_json:
        output.table(("probe", "status", "candidate", "score", "match", "note"), shown)
    finish(any_rejected)


def _candidate_rows(found: Identification) -> list[tuple[object, ...]]:
    remarks = (
        found.threshold and f"threshold {found.threshold}",
        found.more_matches and "more matches were cut off by --top",
        found.reason,
    )
    remark = "; ".join(each for each in remarks if each)
    rows: list[tuple[object, ...]] = [
        (each.subject, each.score, _verdict(each, found.threshold or 0)) for each in found.candidates
    ] or [("", "", "")]
    return [(found.probe, found.status, *rows[0], remark), *(("", "", *row, "") for row in rows[1:])]


def _verdict(candidate: Candidate, threshold: float) -> str:
    if candidate.match or candidate.score < threshold:
        return "yes" if candidate.match else "no"
    return f"no: {candidate.disagree} fingers disagree, and {candidate.agree} agree"


def verify(
    first: ImagePath,
    second: ImagePath,
    fmr: Annotated[float, Option(help="The share of pairs of different fingers that may pass.")] = DEFAULT_FMR,
    dpi: options.Dpi = None,
    model: options.ModelName = "default",
    as_json: options.Json = False,
) -> None:
    """Say whether two prints are of one finger."""
    from ridgeline import api

    result = api.verify(first, second, dpi, fmr=fmr, model=model)
    output.record(vars(result), as_json)
    finish(result.score is None)


def classify(
    sources: options.SourcePaths,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    model: options.ModelName = "default",
    workers: options.Processes = None,
    as_json: options.Json = False,
) -> None:
    """Give each print's pattern class and quality."""
    from ridgeline.model import Model
    from ridgeline_workers.batch import classify_all

    prints, results = options.open_sources(sources, dpi, name_pattern, column), []
    for found in output.track(classify_all(Model.find(model), prints, workers), len(prints), "classifying"):
        results.append(found)
        if as_json:
            output.json_line(results[-1])
    if not as_json:
        rows = (
            (
                each.probe,
                each.pattern or each.status,
                output.percent(max(each.probabilities.values(), default=None)),
                each.quality,
                each.reason or each.source,
            )
            for each in results
        )
        output.table(("probe", "pattern", "probability", "quality", "source or reason"), rows)
    finish(any(each.reason for each in results))


def inspect(
    first: ImagePath,
    second: Annotated[Path | None, Argument(metavar="[IMAGE]", exists=True, dir_okay=False)] = None,
    out: Annotated[
        Path | None, Option("--out", "--output", "-o", help="The PNG to write. By default, a new file here.")
    ] = None,
    dpi: options.Dpi = None,
    model: options.ModelName = "default",
    as_json: options.Json = False,
) -> None:
    """Draw a print's mask, flow, class and minutiae, or two prints' paired minutiae, as a PNG."""
    from ridgeline import drawing
    from ridgeline.errors import BadPrintError
    from ridgeline.inputs.exchange import lone_print
    from ridgeline.inputs.images import encode
    from ridgeline.inputs.labels import Labeller
    from ridgeline.inputs.prints import rejection
    from ridgeline.model import Model
    from ridgeline.pipeline import pipeline_for

    paths, pipeline, seen = [first, *filter(None, [second])], pipeline_for(Model.find(model)), []
    out = out or Path("-".join(path.stem for path in paths) + ".inspect.png")
    if out.exists() and any(out.samefile(path) for path in paths):
        raise RidgelineError(f"{out} is the print itself; name another file to write")
    for given in (lone_print(Labeller(dpi).file(path)) for path in paths):
        try:
            seen.append(pipeline.examine(given))
        except BadPrintError as error:
            output.record(vars(rejection(given, error)), as_json)
            finish(True)
    templates, features = [features.template for _, features in seen], seen[0][1]
    fields: dict[str, object]
    if second:
        scored = pipeline.scorer(*templates)
        picture, fields = (
            drawing.draw_pair(seen[0], seen[1], scored),
            {"score": scored.score, "pairs": len(scored.pairs)},
        )
    else:
        picture = drawing.draw_print(seen[0])
        fields = {
            "pattern": features.pattern,
            "minutiae": len(templates[0].anchors),
            "quality": features.quality,
            "dpi": features.dpi,
        }
    out.touch()
    if out.is_file():
        out.chmod(0o600)  # It may be one that others could read.
    out.write_bytes(encode(picture[..., ::-1]))
    output.record({"picture": str(out)} | fields, as_json)
