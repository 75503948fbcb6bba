"""Commands that keep a gallery in order: dedup, compact, divide, check and migrate."""

from typing import Annotated

from typer import Option

from ridgeline import operations
from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import DEFAULT_FALSE_PAIRS, Effort
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish
from ridgeline_workers.cli.runner import CommandRunner


def dedup(
    gallery: options.GalleryPath,
    false_pairs: Annotated[
        float, Option(help="How many pairs of different people the whole run may be expected to list.")
    ] = DEFAULT_FALSE_PAIRS,
    effort: options.SearchEffort = Effort.NORMAL,
    new: Annotated[
        bool, Option("--new", help="Search only for those enrolled or changed since the last finished run.")
    ] = False,
    workers: options.Workers = None,
    ray_address: options.RayAddress = None,
    as_json: options.Json = False,
) -> None:
    """Find the subjects who are enrolled twice, and open their cases. After a stop, the same command goes on."""
    opened = options.open_gallery(gallery, runner=CommandRunner(workers, ray_address))
    found = operations.deduplicating.find_duplicates(opened, false_pairs, effort, new)
    if as_json:
        output.records(list(map(vars, found)), as_json)
    else:
        rows = (
            (each.case, each.subjects[0], each.status, each.score, each.threshold, each.subjects[1:]) for each in found
        )
        output.table(("case", "subject", "status", "score", "threshold", "shares fingers with"), rows)
    output.note(f"pairs and groups found among {opened.info().subjects} subjects: {len(found)}")


def compact(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """Merge segments, and remove deleted prints and the leavings of stopped writers from the disk."""
    output.record(vars(operations.upkeep.compact(options.open_gallery(gallery))), as_json)


def divide(
    gallery: options.GalleryPath,
    partitions: Annotated[int, Option(help="How many there are to be: a power of two.")],
    create: options.Create = False,
    workers: options.Workers = None,
    ray_address: options.RayAddress = None,
    as_json: options.Json = False,
) -> None:
    """Spread a gallery's subjects over more partitions, for a cluster's nodes to share. It can be served meanwhile."""
    opened = options.open_gallery(gallery, runner=CommandRunner(workers, ray_address))
    if create:
        opened.folder.create(None)
    output.record(vars(operations.upkeep.divide(opened, partitions)), as_json)


def check(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """Verify every file, name what is damaged, and rebuild damaged indexes. The status is 1 if damage remains."""
    report = operations.upkeep.check(options.open_gallery(gallery))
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
    chosen = options.model(model) if model else None
    with options.open_gallery(gallery, "migrate", [gallery], CommandRunner(workers, ray_address)) as opened:
        report = (
            operations.migrating.abandon(opened)
            if abandon
            else operations.migrating.migrate(opened, chosen, again, drop_unusable)
        )
    output.note_rejections(report.rejections, "the gallery's logs: --query 'FROM rejections'")
    output.record(vars(report) | ({} if as_json else {"rejections": len(report.rejections)}), as_json)
    if report.rejections and not report.migrated:
        raise RidgelineError(
            f"{len(report.rejections)} prints could not be extracted again, so the gallery is unchanged; "
            "delete or replace them and migrate again, or accept their loss with --drop-unusable"
        )
    if not report.migrated:
        output.note(f"{gallery} stays in format {opened.info().format}, with the model {report.model}")
    finish(report.rejections)
