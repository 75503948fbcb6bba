"""Commands that look at prints: identify, verify, classify and inspect."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ridgeline
from ridgeline import operations
from ridgeline.errors import RidgelineError
from ridgeline.prints.attributes import split_pairs
from ridgeline.prints.positions import NAMES
from ridgeline.prints.values import printable
from ridgeline_schemas.requests import DEFAULT_FMR, Effort, SearchOptions
from ridgeline_schemas.results import Candidate, Identification, Rejection
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish
from ridgeline_workers.cli.runner import CommandRunner

ImagePath = Annotated[Path, Argument(metavar="IMAGE", exists=True, dir_okay=False)]


def identify(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    top: Annotated[int, Option(min=1, help="How many candidates to list.")] = SearchOptions.top,
    fpir: options.Fpir = SearchOptions.fpir,
    where: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Search only the subjects with this attribute; repeat.")
    ] = None,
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
    shown, any_rejected = [], False
    search = SearchOptions(top, fpir, all_classes, exhaustive, effort, split_pairs(where or (), "--where"))
    with options.open_gallery(gallery, "identify", sources, CommandRunner(workers, may_use_ray=False)) as opened:
        opened.folder.catalogue()
        probes = options.open_sources(sources, options.labeller(dpi, name_pattern, column))
        for found in operations.searching.identify_all(opened, probes, search):
            any_rejected |= bool(found.rejections or found.inconsistencies)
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
        *(each.reason for each in found.inconsistencies),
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
    given: Annotated[
        list[str], Argument(metavar="IMAGE IMAGE | GALLERY SOURCE...", help="The second form is for --subject.")
    ],
    subject: Annotated[str | None, Option(metavar="ID", help="Whom the sources are claimed to be of.")] = None,
    fmr: Annotated[float, Option(help="The share of strangers who may pass.")] = DEFAULT_FMR,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    model: Annotated[str | None, Option(help="For two images: a built-in model, or a folder made by `train`.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say whether two prints are of one finger, or whether one person's prints are an enrolled subject's."""
    if subject is None:
        if len(given) != 2 or name_pattern or column:
            raise RidgelineError("give two images alone, or a gallery, --subject ID and that person's prints")
        if missing := [each for each in given if not Path(each).is_file()]:
            raise RidgelineError(f"{missing[0]} is not a file; to verify against a gallery, give --subject ID")
        result = ridgeline.verify(given[0], given[1], dpi, fmr=fmr, model=model or "default")
        output.record(vars(result), as_json)
        return finish(result.score is None)
    if len(given) < 2 or model:
        raise RidgelineError("with --subject, give a gallery and then the prints; the gallery's own model is used")
    from ridgeline.inputs.probes import MOST_PRINTS, Probe

    sources = options.open_sources(given[1:], options.labeller(dpi, name_pattern, column))
    probe = Probe(subject, list(islice(sources, MOST_PRINTS + 1)))
    claim = operations.searching.verify_claim(options.open_gallery(Path(given[0])), subject, probe, fmr)
    output.record({k: v for k, v in vars(claim).items() if as_json or k not in ("pairs", "rejections")}, as_json)
    finish(claim.rejections)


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
    prints, results = options.open_sources(sources, options.labeller(dpi, name_pattern, column)), []
    for found in operations.comparing.classify_all(
        options.model(model), prints, CommandRunner(workers, may_use_ray=False)
    ):
        results.append(found)
        if as_json:
            output.json_line(found)
    if not as_json:
        rows = (
            (
                each.probe,
                each.pattern or each.status,
                output.percent(max(each.probabilities.values(), default=None)),
                each.quality,
                each.reason or (f"{each.source}, {NAMES[each.finger]}" if each.box else each.source),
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
    """Draw a print's mask, flow, class and minutiae, a slap's boxes, or two prints' paired minutiae, as a PNG."""
    from ridgeline.inputs.labels import Labeller

    paths = [first, *filter(None, [second])]
    out = out or Path("-".join(path.stem for path in paths) + ".inspect.png")
    if out.exists() and any(out.samefile(path) for path in paths):
        raise RidgelineError(f"{out} is the print itself; name another file to write")
    seen = operations.comparing.inspect(options.model(model), list(map(Labeller(dpi).file, paths)))
    if isinstance(seen, Rejection):
        output.record(vars(seen), as_json)
        return finish(True)
    if out.is_file():
        out.chmod(0o600)  # It may be one that others could read.
    out.write_bytes(seen.png)
    if as_json or "prints" not in seen.findings:
        return output.record({"picture": printable(out)} | seen.findings, as_json)
    output.records([{"picture": printable(out)} | each for each in seen.findings["prints"]], as_json)
