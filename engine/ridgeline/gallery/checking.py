"""Verifying every file of a gallery, and rebuilding the indexes that are damaged."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ridgeline.errors import GalleryError
from ridgeline.gallery.draft import index_entries, rows_by_class
from ridgeline.gallery.partition_folder import MERGE_LOCK
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import CHECKSUMS_FILE, TEMPLATES_FILE, Segment, index_file
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.index.class_index import write_index
from ridgeline.ledger import verifying
from ridgeline.model.files import Model
from ridgeline.prints.values import printable
from ridgeline.runtime.files import checksum, flush, replace_file
from ridgeline.runtime.parallel import ReportProgress
from ridgeline_schemas.patterns import PATTERNS, Pattern
from ridgeline_schemas.results import CheckReport, Damage

if TYPE_CHECKING:
    from ridgeline.index.quantiser import Quantiser

LoadQuantiser = Callable[[Model], "Quantiser"]

_INDEXES = {index_file(pattern): pattern for pattern in PATTERNS}
_REMEDIES = {
    TEMPLATES_FILE: "restore it from a backup, or re-extract the stored images with `ridgeline migrate --again`",
    "images": "restore it from a backup, or delete these subjects and enrol them again",
    "other": "restore it from a backup",
}


def check(view: GalleryView, load: LoadQuantiser, advance: ReportProgress) -> CheckReport:
    """Verify the files of the latest snapshot. `load` is called only if an index must be rebuilt."""
    damage, files, segments = [], 0, list[Segment]()

    @contextmanager
    def noting_damage(path: Path) -> Iterator[None]:
        try:
            yield
        except GalleryError as error:
            damage.append(Damage(printable(path), printable(str(error)), False, _REMEDIES["other"]))

    with view.latest() as state:
        with noting_damage(view.folder.models):
            view.folder.model(state.catalogue)
        with noting_damage(view.folder.ledger.path):
            if problems := verifying.verify(view.folder.ledger).problems:
                raise GalleryError(f"{view.folder.ledger.path} has been altered: {problems[0]}")
        for name in state.partitions:
            with noting_damage(view.folder.partition(name).path):
                segments += state.snapshot(name).segments
        for segment in segments:
            with noting_damage(segment.folder):
                files += sum("/" not in name for name in segment.checksums())
                damage += _check_segment(state, segment, load)
            advance(segment.entry.rows)
    return CheckReport(len(segments), files, tuple(damage), view.folder.migration.path.exists())


def _check_segment(state: GalleryState, segment: Segment, load: LoadQuantiser) -> Iterator[Damage]:
    segment.verify(segment.records_file)
    images = set(segment.column("image_file").drop_null().unique().to_pylist())
    for file in (TEMPLATES_FILE, *sorted(images), *map(index_file, segment.patterns)):
        try:
            segment.verify(file)
        except GalleryError as error:
            path, problem = printable(segment.folder / file), printable(str(error))
            if file in _INDEXES:
                repaired = _rebuild(state, segment, _INDEXES[file], load)
                yield Damage(path, problem, repaired, None if repaired else "mend the other damage, then check again")
            else:
                remedy = _REMEDIES["images" if file in images else file]
                yield Damage(path, problem, False, remedy, _subjects_hit(segment, file))
    segment.live  # noqa: B018  # Reading the deletions verifies them.


def _rebuild(state: GalleryState, segment: Segment, pattern: Pattern, load: LoadQuantiser) -> bool:
    records, path, gallery = segment.records(), segment.folder / index_file(pattern), state.view.folder
    rows = dict(rows_by_class(records))[pattern]
    try:
        parts = index_entries(load(state.model), records, rows, lambda row: StoredPrint(segment, row).template())
    except GalleryError:
        return False
    with gallery.workspace() as workspace, gallery.lock(MERGE_LOCK):
        with (workspace / path.name).open("wb") as file:
            write_index(parts, file)
        flush(workspace / path.name)
        (workspace / path.name).replace(path)
        sums = segment.checksums() | {path.name: checksum(path)}
        replace_file(segment.folder / CHECKSUMS_FILE, json.dumps(sums).encode())
    return True


def _subjects_hit(segment: Segment, file: str) -> tuple[str, ...]:
    read = segment.template if file == TEMPLATES_FILE else segment.image
    subjects = set()
    for row, name in enumerate(segment.column("image_file").to_pylist()):
        if file in (name, TEMPLATES_FILE) and segment.live[row]:
            try:
                read(row)
            except GalleryError:
                subjects.add(segment.value("subject", row))
    return tuple(sorted(subjects))
