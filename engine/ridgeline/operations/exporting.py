"""Taking data out of a gallery: its captures in standard formats, or a backup of all of it."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ridgeline.errors import GalleryError, RidgelineError
from ridgeline.gallery.backup import frozen
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.records import StoredPrint, as_given, by_capture
from ridgeline.inputs import exports, minutiae, packing
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.images import decode
from ridgeline.ledger import audit
from ridgeline.logs import table_files
from ridgeline.model.files import Model
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import enrolled
from ridgeline.prints.geometry import DPI
from ridgeline.runtime.files import flush, make_new_folder
from ridgeline.runtime.parallel import batches
from ridgeline_schemas.catalogue import CATALOGUE_FILE
from ridgeline_schemas.logs import TABLES
from ridgeline_schemas.registry import Action, Backup, Export
from ridgeline_schemas.requests import ExportFormat
from ridgeline_schemas.results import Rejection

if TYPE_CHECKING:
    from ridgeline.model.extractor import Examined

SHARD_ROWS = 1000
EXPORTED_CONFIDENCE = 0.3  # Other makers' matchers take every minutia to be true.


def export(gallery: OpenGallery, folder: Path, kind: ExportFormat | str, subjects: Sequence[str] = ()) -> Export:
    """Write the captures of these subjects, or of all, into a new folder. Ingesting that gives the same subjects."""
    if kind not in list(ExportFormat):
        raise RidgelineError(f"the format must be one of {', '.join(ExportFormat)}, not {kind!r}")
    counts = Counter[str]()

    def exported(people: Iterable[list[StoredPrint]]) -> Iterator[list[exports.Exported]]:
        for prints in people:
            if captures := [each for each in by_capture(prints).values() if each[0].image_row is not None]:
                counts.update(subjects=1, prints=sum(not each.is_document for each in chain(*captures)))
                yield [(replace(as_given(each), encounter=each[0].encounter), each[0].dpi) for each in captures]

    with gallery.view.latest() as state:
        named = {own[0].subject: own for own in (enrolled(state, each, dormant=True) for each in subjects)}
        make_new_folder(folder)
        gallery.record(Action.EXPORT, named, format=kind, everyone=not named)
        people = named.values() if named else state.subjects_from(0, dormant=True)
        tracked = exported(gallery.runner.track(people, len(named) or gallery.folder.totals().subjects, "exporting"))
        if kind == ExportFormat.PARQUET:
            files, _ = packing.pack((given for given, _ in chain.from_iterable(tracked)), folder, SHARD_ROWS)
        elif kind == ExportFormat.ISO_TEMPLATE:
            with gallery.runner.pool(sum(map(len, named.values())) or gallery.folder.totals().prints) as pool:
                found = chain.from_iterable(pool.map(partial(_templates, state.model), batches(tracked, 10)))
                files = counts["prints"] = exports.write_exchange_files(folder, found, ExportFormat(kind))
        else:
            files = exports.write_exchange_files(folder, tracked, ExportFormat(kind))
    flush(*folder.iterdir(), folder)
    return Export(counts["prints"], counts["subjects"], files)


def templates_of(model: Model, given: Capture) -> list[tuple[Capture, int]]:
    """Each of a capture's prints as a template of ISO 19794-2, with its quality.

    It lies in its image's own pixels or, if cut from a slap, upright. A stored template does not say where in its
    image it lay, so the capture is extracted again.
    """
    made = []
    for capture in unpack(given):
        for seen in next(load(model).extractor.examine_all([capture])):
            if not isinstance(seen, Rejection):
                plain = replace(capture, finger=seen.features.finger, dpi=None, container_dpi=None, hints=None)
                made.append((replace(plain, image=minutiae.write([_view(capture, seen)])), seen.features.quality))
    return made


def _view(given: Capture, seen: Examined) -> minutiae.MinutiaeView:
    reading, features = seen.readings[0], seen.features
    found = reading.field.minutiae[reading.field.minutiae[:, 3] >= EXPORTED_CONFIDENCE].astype(float)
    found[:, :2] = (found[:, :2] + reading.origin + 0.5) * (scale := features.dpi / DPI) - 0.5
    width, height = (round(scale * each) for each in np.add(reading.origin, reading.image.shape[::-1]))
    if not (features.box or features.template.bare):
        height, width = decode(given.read()).pixels.shape
    return minutiae.MinutiaeView(found, features.dpi, (width, height), features.finger)


def _templates(model: Model, people: list[list[exports.Exported]]) -> list[list[exports.Exported]]:
    """Documents are left out, since they may hold images."""
    return [[(each, DPI) for given, _ in person for each, _ in templates_of(model, given)] for person in people]


def backup(gallery: OpenGallery, folder: Path) -> Backup:
    """Copy the gallery as of one moment into a new folder, and verify the copy. The catalogue comes last."""
    from ridgeline.operations.upkeep import check

    gallery.folder.catalogue()
    if folder.resolve().is_relative_to(gallery.path.resolve()):
        raise RidgelineError("a backup cannot lie inside its gallery")
    make_new_folder(folder)
    folder.chmod(0o700)
    with held_still(gallery) as source:
        paths = sorted((each.relative_to(source) for each in source.rglob("*")), key=Path(CATALOGUE_FILE).__eq__)
        sizes = {each: (source / each).stat().st_size for each in paths if (source / each).is_file()}
        for path in gallery.runner.track(paths, len(paths), "copying"):
            if path == paths[-1]:
                flush(*(folder / each for each in paths[:-1]), folder)
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / path, folder / path) if path in sizes else (folder / path).mkdir(exist_ok=True)
    flush(folder / CATALOGUE_FILE, folder, folder.absolute().parent)
    if damage := [each for each in check(OpenGallery(folder, gallery.runner)).damage if not each.repaired]:
        raise GalleryError(f"the backup is not sound; run `ridgeline check` on the gallery: {damage[0].problem}")
    held = (copy := GalleryFolder(folder)).totals()
    with copy.ledger.reading() as database:
        return Backup(held.subjects, held.prints, len(sizes), sum(sizes.values()), audit.head(database)[1])


@contextmanager
def held_still(gallery: OpenGallery) -> Iterator[Path]:
    """A folder with all that belongs in a backup. It lies inside the gallery, and is made of hard links."""
    gallery.flush_log()
    with frozen(gallery.view, gallery.entry(Action.BACKUP)) as copy:
        for name in (each for each in TABLES if (gallery.folder.logs / each).is_dir()):
            (copy.logs / name).mkdir(parents=True)
            with table_files.listed(gallery.folder.logs / name) as (sound, _):
                for path in sound:
                    os.link(path, copy.logs / name / path.name)
        yield copy.path
