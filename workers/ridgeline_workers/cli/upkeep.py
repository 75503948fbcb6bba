"""Commands that keep a gallery in order: dedup, delete, compact, check and migrate."""

from typing import Annotated

from typer import Argument, Option

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import DEFAULT_FALSE_PAIRS, Effort
from ridgeline_schemas.results import MigrationReport
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish


def dedup(
    gallery: options.GalleryPath,
    false_pairs: Annotated[
        float, Option(help="How many pairs of different people the whole run may be expected to list.")
    ] = DEFAULT_FALSE_PAIRS,
    effort: options.SearchEffort = Effort.NORMAL,
    workers: options.Workers = None,
    ray_address: options.RayAddress = None,
    as_json: options.Json = False,
) -> None:
    """Find the subjects who are enrolled twice. After a stop, the same command goes on."""
    from ridgeline.search.duplicates import SHARE, find_duplicates
    from ridgeline_workers import cluster

    view = options.view(gallery)
    manifest = view.folder.manifest()
    with (
        cluster.workers(workers, manifest.prints // 2, ray_address) as pool,
        output.progress(manifest.subjects, "searching") as advance,
    ):
        share = pool.share_size(manifest.subjects, SHARE)
        found = find_duplicates(view, false_pairs, effort, pool.map, share, advance)
    if as_json:
        output.records(list(map(vars, found)), as_json)
    else:
        rows = (
            (each.subjects[0], each.status, each.score, each.threshold, ", ".join(each.subjects[1:])) for each in found
        )
        output.table(("subject", "status", "score", "threshold", "shares fingers with"), rows)
    output.note(f"pairs and groups found among {manifest.subjects} subjects: {len(found)}")


def delete(
    gallery: options.GalleryPath,
    subjects: Annotated[list[str], Argument(metavar="SUBJECT...")],
    as_json: options.Json = False,
) -> None:
    """Hide subjects at once. `compact` then removes their prints from the disk."""
    from ridgeline.gallery import commits

    deletions = commits.delete(options.view(gallery), (subject.strip() for subject in subjects))
    unknown = [each.subject for each in deletions if not each.deleted]
    for subject in unknown:
        output.note(f"{subject} is not enrolled")
    output.records(list(map(vars, deletions)), as_json)
    finish(unknown)


def compact(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """Merge segments, and remove deleted prints and the leavings of stopped writers from the disk."""
    from ridgeline.gallery import merging

    view = options.view(gallery)
    before = view.folder.manifest()
    with output.progress(None, "prints rewritten") as advance:
        merging.compact(view, advance)
    after = view.folder.manifest()
    purged = sum(each.rows for each in before.segments) - before.prints
    counts = {"segments_before": len(before.segments), "segments": len(after.segments), "prints": after.prints}
    output.record(counts | {"purged": purged}, as_json)


def check(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """Verify every file, name what is damaged, and rebuild damaged indexes. The status is 1 if damage remains."""
    from ridgeline.gallery import checking

    view = options.view(gallery)
    with output.progress(sum(each.rows for each in view.folder.manifest().segments), "checking") as advance:
        report = checking.check(view, advance)
    counts = {"segments": report.segments, "files": report.files, "damaged": len(report.damage)}
    counts["repaired"] = sum(each.repaired for each in report.damage)
    details = {"sound": report.sound, "damage": report.damage, "migrating": report.migrating}
    output.record(counts | (details if as_json else {}), as_json)
    output.note_migration(report.migrating)
    if report.damage and not as_json:
        rows = ((each.problem, each.remedy or "rebuilt", " ".join(each.subjects)) for each in report.damage)
        output.table(("problem", "remedy", "subjects"), rows, "Damage")
    finish(not report.sound)


def migrate(
    gallery: options.GalleryPath,
    model: Annotated[
        str | None, Option(help="A built-in model, or a folder made by `train`. By default, the gallery's own.")
    ] = None,
    again: Annotated[bool, Option("--again", help="Extract again even if model and format stay the same.")] = False,
    drop_unusable: Annotated[
        bool, Option("--drop-unusable", help="Finish even if prints cannot be extracted again, and lose those.")
    ] = False,
    abandon: Annotated[bool, Option("--abandon", help="Discard the work of a stopped migration.")] = False,
    workers: options.Workers = None,
    ray_address: options.RayAddress = None,
    as_json: options.Json = False,
) -> None:
    """Move a gallery to another model or the current format. After a stop, the same command goes on."""
    from ridgeline.gallery import migration
    from ridgeline.gallery.enrolment import SEGMENT_ROWS
    from ridgeline.logs import RunLog
    from ridgeline.model import Model
    from ridgeline_workers import cluster

    view = options.view(gallery)
    folder, manifest = view.folder, view.folder.manifest()
    chosen = Model.find(model) if model else folder.model(manifest)
    if abandon:
        migration.abandon(folder)
    if abandon or not (again or migration.is_due(folder, chosen)):
        output.note(f"{gallery} stays in format {manifest.format}, with the model {folder.info().model}")
        _show_migration(MigrationReport(False, folder.info().model, manifest.prints, 0), as_json)
        return
    with (
        RunLog(folder.logs, "migrate", [gallery], chosen.digest) as log,
        cluster.workers(workers, manifest.prints, ray_address) as pool,
        output.progress(manifest.prints, "extracting") as advance,
    ):
        share = pool.share_size(manifest.prints, SEGMENT_ROWS)
        report = migration.migrate(view, chosen, drop_unusable, pool.map, share, advance)
        log.append("rejections", map(vars, report.rejections))
    output.note_rejections(report.rejections, "the gallery's logs: --query 'FROM rejections'")
    _show_migration(report, as_json)
    if not report.migrated:
        raise RidgelineError(
            f"{len(report.rejections)} prints could not be extracted again, so the gallery is unchanged; "
            "delete or replace them and migrate again, or accept their loss with --drop-unusable"
        )
    finish(report.rejections)


def _show_migration(report: MigrationReport, as_json: bool) -> None:
    output.record(vars(report) | ({} if as_json else {"rejections": len(report.rejections)}), as_json)
