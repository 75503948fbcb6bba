"""Commands that fill and describe a gallery."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline import operations
from ridgeline.prints.values import printable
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


def rejections(
    gallery: options.GalleryPath,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write them to this new CSV file.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the rows that ingests rejected and that have not been enrolled since."""
    rows = operations.enrolling.rejected(options.open_gallery(gallery))
    if csv:
        output.write_csv(csv, ("source", "subject", "status", "reason", "run"), rows)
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
