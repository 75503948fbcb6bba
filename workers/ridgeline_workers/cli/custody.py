"""Commands for those who answer for a gallery: tokens, audit, erase, export and backup."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline import operations
from ridgeline.errors import RidgelineError
from ridgeline.prints.values import printable
from ridgeline_schemas.registry import AuditEntry, Right
from ridgeline_schemas.requests import ExportFormat
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish
from ridgeline_workers.cli.runner import CommandRunner

SUBJECTS_SHOWN = 3

Subjects = Annotated[list[str] | None, Argument(metavar="[SUBJECT]...")]


def tokens(
    gallery: options.GalleryPath,
    add: Annotated[str | None, Option(metavar="NAME", help="Make a token, and show its secret this once.")] = None,
    right: Annotated[list[Right] | None, Option(help="With --add: what it may do; repeat.")] = None,
    revoke: Annotated[str | None, Option(metavar="NAME", help="End a token, also in a running service.")] = None,
    as_json: options.Json = False,
) -> None:
    """List, add or revoke the service's named tokens."""
    opened, accounting = options.open_gallery(gallery), operations.accounting
    if (add is not None and revoke is not None) or (right and add is None):
        raise RidgelineError("give --add with its rights, or --revoke, or neither")
    if add is not None:
        output.record(vars(accounting.add_token(opened, add, right or ())), as_json)
    elif revoke is not None:
        output.record(vars(accounting.revoke_token(opened, revoke)), as_json)
    else:
        output.records(map(vars, accounting.list_tokens(opened)), as_json)


def audit(
    gallery: options.GalleryPath,
    subject: Annotated[str | None, Option(metavar="ID", help="List only the entries that name this subject.")] = None,
    actor: Annotated[str | None, Option(metavar="NAME", help="List only this user's or token's.")] = None,
    after: Annotated[int, Option(min=0, max=2**62, metavar="ENTRY", help="List only the later ones.")] = 0,
    verify: Annotated[bool, Option("--verify", help="Check for tampering. The status is 1 if there is any.")] = False,
    seal: Annotated[str | None, Option(help="With --verify: an earlier seal, which the audit must still have.")] = None,
    as_json: options.Json = False,
) -> None:
    """List who did what, oldest first."""
    opened = options.open_gallery(gallery)
    if (verify and (subject or actor or after)) or (seal and not verify):
        raise RidgelineError("--verify takes only --seal, and --seal only --verify")
    if verify:
        output.record(vars(checked := operations.accounting.verify_audit(opened, seal)), as_json)
        return finish(not checked.intact)
    entries = operations.accounting.read_audit(opened, subject, actor, after)
    output.records(map(vars if as_json else _in_short, entries), as_json)


def _in_short(entry: AuditEntry) -> dict[str, object]:
    """An ingest's entry names a thousand subjects, which would fill a table's screen."""
    more = [f"and {len(entry.subjects) - SUBJECTS_SHOWN} more"] if entry.subjects[SUBJECTS_SHOWN:] else []
    fields = vars(entry) | {
        "at": f"{entry.at:%Y-%m-%d %H:%M:%S}Z",
        "subjects": (*entry.subjects[:SUBJECTS_SHOWN], *more),
    }
    return {name: value for name, value in fields.items() if name != "seal"}


def erase(
    gallery: options.GalleryPath,
    subjects: Subjects = None,
    again: Annotated[
        Path | None,
        Option(metavar="RECEIPTS", help="In a restored backup: apply the erasures in this file, or of this gallery."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Remove people from the prints, logs, cases and audit, and give receipts. After a stop, run it again."""
    opened, erasing = options.open_gallery(gallery), operations.erasing
    if bool(subjects) == bool(again):
        raise RidgelineError("name the subjects, or give --again")
    given = (
        erasing.erase_again(opened, erasing.read_receipts(again)) if again else erasing.erase(opened, subjects or ())
    )
    output.records(({k: v for k, v in vars(e).items() if as_json or k not in ("key", "marks")} for e in given), as_json)
    if unknown := [each.receipt for each in given if not (each.found or again)]:
        output.note(f"the gallery held nothing under the id of receipt {', '.join(unknown)}")
    finish(unknown)


def erasures(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """List the receipts of all erasures. With --json, they are what `erase --again` takes."""
    output.records(map(vars, operations.erasing.receipts(options.open_gallery(gallery))), as_json)


def export(
    gallery: options.GalleryPath,
    folder: options.NewFolder,
    subjects: Subjects = None,
    kind: Annotated[ExportFormat, Option("--format")] = ExportFormat.PARQUET,
    as_json: options.Json = False,
) -> None:
    """Write the captures of some subjects, or of all. Ingesting FOLDER gives the same subjects."""
    opened = options.open_gallery(gallery, runner=CommandRunner(may_use_ray=False))
    output.record(vars(operations.exporting.export(opened, folder, kind, subjects or ())), as_json)


def backup(gallery: options.GalleryPath, folder: options.NewFolder, as_json: options.Json = False) -> None:
    """Copy a gallery with its cases, tokens, audit and logs, and verify the copy. It can be served meanwhile."""
    done = operations.exporting.backup(options.open_gallery(gallery), folder)
    output.record(vars(done) | {"folder": printable(folder)}, as_json)
