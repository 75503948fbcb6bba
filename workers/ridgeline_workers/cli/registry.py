"""Commands for a registry's daily work: listing subjects, deciding cases and correcting mistakes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline import operations
from ridgeline.errors import RidgelineError
from ridgeline.prints.values import printable
from ridgeline.runtime.tables import write_csv
from ridgeline_schemas.registry import CaseState
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish

Subject = Annotated[str, Argument(metavar="SUBJECT")]
Reason = Annotated[str | None, Option(help="Why, for the audit.")]


def subjects(
    gallery: options.GalleryPath,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write them to this new CSV file.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the subjects, with their fingers, quality, attributes and rejections."""
    listing, opened = operations.listing, options.open_gallery(gallery)
    opened.folder.catalogue()
    if csv:
        count = write_csv(csv, listing.COLUMNS, map(listing.as_row, listing.all_subjects(opened)))
        output.record({"subjects": count, "file": printable(csv)}, as_json)
    else:
        output.records(map(vars if as_json else listing.as_row, listing.all_subjects(opened)), as_json)


def cases(
    gallery: options.GalleryPath,
    case: Annotated[int | None, Argument(metavar="[CASE]", help="Show this one, with its pairs of prints.")] = None,
    state: Annotated[CaseState | None, Option(help="List only these.")] = None,
    subject: Annotated[str | None, Option(metavar="ID", help="List only this subject's.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the cases that enrolments and `dedup` have opened, oldest first."""
    opened = options.open_gallery(gallery)
    if case is None:
        return output.records(map(vars, operations.deciding.list_cases(opened, state, subject)), as_json)
    if state or subject:
        raise RidgelineError("give a case, or --state and --subject, not both")
    shown = operations.deciding.show_case(opened, case)
    output.record({name: value for name, value in vars(shown).items() if as_json or name != "pairs"}, as_json)
    if not as_json and shown.pairs:
        output.records(map(vars, shown.pairs), as_json, "Pairs")


def decide(
    gallery: options.GalleryPath,
    case: Annotated[int, Argument(metavar="CASE")],
    same: Annotated[bool, Option("--same", help="They are one person. Two subjects are then merged.")] = False,
    keep: Annotated[str | None, Option(metavar="ID", help="With --same: the id that stays.")] = None,
    different: Annotated[bool, Option("--different", help="They are not, and this is not to be raised again.")] = False,
    reason: Reason = None,
    as_json: options.Json = False,
) -> None:
    """Close a case."""
    if same == different:
        raise RidgelineError("give either --same or --different")
    output.record(vars(operations.deciding.decide(options.open_gallery(gallery), case, same, keep, reason)), as_json)


def merge(
    gallery: options.GalleryPath,
    keep: Annotated[str, Argument(metavar="KEEP")],
    other: Annotated[str, Argument(metavar="OTHER")],
    reason: Reason = None,
    as_json: options.Json = False,
) -> None:
    """Give all of OTHER's encounters to KEEP, who is the same person."""
    output.record(vars(operations.correcting.merge(options.open_gallery(gallery), keep, other, reason)), as_json)


def move(
    gallery: options.GalleryPath,
    subject: Subject,
    encounter: Annotated[str, Option(help="As `info GALLERY SUBJECT` lists it.")],
    to: Annotated[str, Option(metavar="ID", help="Whose it really is. The id may be new.")],
    reason: Reason = None,
    as_json: options.Json = False,
) -> None:
    """Give one of a subject's encounters to another subject."""
    done = operations.correcting.move(options.open_gallery(gallery), subject, encounter, to, reason)
    output.record(vars(done), as_json)


def position(
    gallery: options.GalleryPath,
    subject: Subject,
    print_id: Annotated[str, Option("--print", metavar="PRINT_ID", help="As `info GALLERY SUBJECT` lists it.")],
    finger: Annotated[str, Option(help="0 to 10, or a name such as 'right index'.")],
    reason: Reason = None,
    as_json: options.Json = False,
) -> None:
    """Say which finger a print really is."""
    done = operations.correcting.change_position(options.open_gallery(gallery), subject, print_id, finger, reason)
    output.record(vars(done), as_json)


def delete(
    gallery: options.GalleryPath,
    subjects: Annotated[list[str], Argument(metavar="SUBJECT...")],
    print_id: Annotated[str | None, Option("--print", metavar="PRINT_ID", help="Delete only this print.")] = None,
    encounter: Annotated[str | None, Option(help="Delete only this encounter.")] = None,
    reason: Reason = None,
    as_json: options.Json = False,
) -> None:
    """Take subjects, or some of one's prints, out of the gallery at once. `compact` then removes them from the disk."""
    opened = options.open_gallery(gallery)
    if print_id is not None or encounter is not None:
        if subjects[1:]:
            raise RidgelineError("--print and --encounter go with one subject")
        done = operations.correcting.delete_prints(opened, subjects[0], print_id, encounter, reason)
        return output.record({"subject": done.subject, "deleted": done.prints}, as_json)
    deletions = operations.subjects.delete(opened, subjects, reason)
    unknown = [each.subject for each in deletions if not each.deleted]
    for subject in unknown:
        output.note(f"{subject} is not enrolled")
    output.records(map(vars, deletions), as_json)
    finish(unknown)
