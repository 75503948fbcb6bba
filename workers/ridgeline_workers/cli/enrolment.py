"""Commands that fill and describe a gallery."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish


def ingest(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    model: Annotated[
        str | None, Option(help="For a new gallery: a built-in model, or a folder made by `train`.")
    ] = None,
    workers: options.Workers = None,
    ray_address: options.RayAddress = None,
    segment_rows: Annotated[
        int | None, Option(min=1, max=100_000, help="The most prints in one commit.  [default: 1000]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Enrol prints, making the gallery if it does not exist. After a stop, the same command finishes the job."""
    from ridgeline.gallery.enrolment import combined
    from ridgeline.logs import RunLog
    from ridgeline.model import Model
    from ridgeline_workers.ingest import ingest as run_ingest

    prints = options.open_sources(sources, dpi, name_pattern, column, enrolling=True)
    folder, reports = options.folder(gallery), []
    folder.create(Model.find(model) if model else None)
    with (
        RunLog(folder.logs, "ingest", sources, folder.manifest().model) as log,
        output.progress(len(prints), "ingesting") as advance,
    ):
        for report in run_ingest(folder, prints, workers, ray_address, segment_rows):
            reports.append(report)
            log.append("ingests", [report.counts()] if any(report.counts().values()) else [])
            log.append("rejections", map(vars, report.rejections))
            advance(sum(report.counts().values()))
    total = combined(reports)
    output.note_rejections(total.rejections, f"ridgeline rejections {shlex.quote(str(gallery))}")
    output.record(
        total.counts() | {"subjects": total.subjects} | ({"rejections": total.rejections} if as_json else {}), as_json
    )
    finish(total.rejected)


def rejections(
    gallery: options.GalleryPath,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write them to this new CSV file.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the rows that ingests rejected and that have not been enrolled since."""
    from ridgeline.gallery.rejections import outstanding

    rows = outstanding(options.view(gallery))
    if csv:
        output.write_csv(csv, ("source", "subject", "status", "reason", "run"), rows)
        output.record({"rejected": len(rows), "file": str(csv)}, as_json)
    else:
        output.records(rows, as_json)


def info(
    gallery: options.GalleryPath,
    subject: Annotated[str | None, Argument(metavar="[SUBJECT]", help="List this subject's prints instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """Say what a gallery holds."""
    if subject is None:
        output.record(asdict(held := options.folder(gallery).info()), as_json)
        output.note_migration(held.migrating)
        return
    from ridgeline.gallery import subjects

    with options.view(gallery).latest() as snapshot:
        output.records(
            [vars(subjects.describe(each)) for each in subjects.enrolled(snapshot, subject.strip())], as_json
        )
