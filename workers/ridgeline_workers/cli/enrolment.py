"""Commands that fill and describe a gallery."""

import shlex
from dataclasses import asdict
from typing import Annotated

from typer import Option

from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish


def ingest(
    gallery: options.GalleryPath,
    sources: options.SourcePaths,
    dpi: options.Dpi = None,
    model: Annotated[
        str | None, Option(help="For a new gallery: a built-in model, or a folder made by `train`.")
    ] = None,
    workers: options.Workers = None,
    segment_rows: Annotated[int | None, Option(min=1, max=100_000, help="The most prints in a segment.")] = None,
    as_json: options.Json = False,
) -> None:
    """Enrol prints, making the gallery if it does not exist."""
    from ridgeline.gallery import writer
    from ridgeline.gallery.folder import GalleryFolder
    from ridgeline.inputs.sources import Sources
    from ridgeline.logs import RunLog
    from ridgeline.model import Model
    from ridgeline_workers.ingest import ingest as run_ingest

    prints, folder, reports = Sources(sources, dpi), GalleryFolder(gallery.absolute()), []
    folder.create(Model.find(model) if model else None)
    with (
        RunLog(folder.logs, "ingest", sources, folder.manifest().model) as log,
        output.progress(len(prints), "ingesting") as advance,
    ):
        for report in run_ingest(folder, prints, workers, segment_rows or writer.SEGMENT_ROWS):
            reports.append(report)
            log.append("ingests", [report.counts()])
            log.append("rejections", map(vars, report.rejections))
            advance(sum(report.counts().values()))
    total = writer.combined(reports)
    output.note_rejections(total.rejections, f"ridgeline logs {shlex.quote(str(gallery))} --query 'FROM rejections'")
    output.record(total.counts() | ({"rejections": total.rejections} if as_json else {}), as_json)
    finish(total.rejected)


def info(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """Say what a gallery holds."""
    from ridgeline.gallery.folder import GalleryFolder

    output.record(asdict(GalleryFolder(gallery).info()), as_json)
