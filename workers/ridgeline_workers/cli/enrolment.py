"""Commands that fill and describe a gallery."""

import shlex
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline import operations
from ridgeline.errors import RefusedError, RidgelineError
from ridgeline.prints.attributes import parse_pairs
from ridgeline.prints.values import printable
from ridgeline.runtime.tables import write_csv
from ridgeline_schemas.requests import OnDuplicate, SearchOptions
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish
from ridgeline_workers.cli.runner import CommandRunner


def ingest(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    attribute: options.Attributes = None,
    model: Annotated[
        str | None, Option(help="For a new gallery: a built-in model, or a folder made by `train`.")
    ] = None,
    workers: options.Workers = None,
    ray_address: options.RayAddress = None,
    segment_rows: Annotated[
        int | None, Option(min=1, max=100_000, help="The most rows in one commit.  [default: 1000]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Enrol prints, making the gallery if it does not exist. After a stop, the same command finishes the job."""
    prints = options.open_sources(
        sources, options.labeller(dpi, name_pattern, column, enrolling=True, attributes=attribute)
    )
    with options.open_gallery(gallery, "ingest", sources, CommandRunner(workers, ray_address)) as opened:
        opened.folder.create(options.model(model) if model else None)
        total = operations.enrolling.ingest(opened, prints, segment_rows)
    output.note_rejections(total.rejections, f"ridgeline rejections {shlex.quote(str(gallery))}")
    output.note_inconsistencies(
        total.inconsistencies, f"ridgeline logs {shlex.quote(str(gallery))} --query 'FROM inconsistencies'"
    )
    details = {"rejections": total.rejections, "inconsistencies": total.inconsistencies} if as_json else {}
    output.record(total.counts() | {"subjects": total.subjects, "updated": total.updated} | details, as_json)
    finish(total.rejections or total.inconsistencies)


def enrol(
    gallery: options.GalleryPath,
    subject: Annotated[str, Argument(metavar="SUBJECT")],
    sources: options.SourcePaths,
    finger: Annotated[
        list[str] | None, Option(help="0 to 15, or a name such as 'left slap': one for all images, or one for each.")
    ] = None,
    on_duplicate: Annotated[
        OnDuplicate, Option(help="If the check objects: `allow` enrols all the same, and opens a case.")
    ] = OnDuplicate.REFUSE,
    fpir: options.Fpir = SearchOptions.fpir,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    attribute: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="Keep this with the prints.")] = None,
    encounter: Annotated[str | None, Option(help="Your id for the occasion on which they were taken.")] = None,
    as_json: options.Json = False,
) -> None:
    """Enrol one person's prints, unless they are another subject's or contradict this one's."""
    from ridgeline.inputs.captures import parse_encounter, with_positions
    from ridgeline.inputs.probes import MOST_PRINTS
    from ridgeline_schemas.http import Enrolment

    rows = list(
        islice(options.open_sources(sources, options.labeller(dpi, name_pattern, None)).rows(), MOST_PRINTS + 1)
    )
    if rows[MOST_PRINTS:] or len({each.subject for each in rows if not (each.named_from or each.fault)}) > 1:
        raise RidgelineError(f"`enrol` takes up to {MOST_PRINTS} files of one person; `ingest` takes many people's")
    kept, occasion = parse_pairs(attribute or (), "--attribute"), parse_encounter(encounter)
    rows = [
        replace(each, named_from=None, attributes=each.attributes | kept, encounter=occasion or each.encounter)
        for each in with_positions(rows, finger)
    ]
    with options.open_gallery(gallery, "enrol", sources) as opened:
        opened.folder.create(None)
        try:
            report = operations.enrolling.enrol(opened, subject, rows, on_duplicate, fpir)
        except RefusedError as error:
            others = {} if as_json else {"candidates": tuple(each.subject for each in error.candidates)}
            output.record(
                {k: v for k, v in vars(error.refusal).items() if as_json or k != "inconsistencies"} | others, as_json
            )
            return finish(True)
    output.note_rejections(report.rejections)
    output.note_inconsistencies(report.inconsistencies)
    done = vars(Enrolment.of(subject, report))
    output.record({k: v for k, v in done.items() if as_json or k not in ("rejections", "inconsistencies")}, as_json)
    finish(report.rejections or report.inconsistencies)


def rejections(
    gallery: options.GalleryPath,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write them to this new CSV file.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the rows that ingests rejected and that have not been enrolled since."""
    rows = operations.listing.rejected(options.open_gallery(gallery))
    if csv:
        write_csv(csv, ("source", "subject", "status", "reason", "run"), rows)
        output.record({"rejected": len(rows), "file": printable(csv)}, as_json)
    else:
        output.records(rows, as_json)


def info(
    gallery: options.GalleryPath,
    subject: Annotated[str | None, Argument(metavar="[SUBJECT]", help="List this subject's prints instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what a gallery holds."""
    if subject is None:
        output.record(vars(held := options.open_gallery(gallery).info()), as_json)
        output.note_migration(held.migrating)
        return

    prints = operations.subjects.describe(options.open_gallery(gallery), subject).prints
    output.records([{k: v for k, v in vars(each).items() if as_json or k != "capture_id"} for each in prints], as_json)
