"""What the service's child processes do. The HTTP process never imports this, nor the libraries that it needs."""

from pathlib import Path

from ridgeline import drawing
from ridgeline.errors import BadPrintError, NotEnrolledError, RidgelineError
from ridgeline.gallery import commits, enrolment, merging, subjects
from ridgeline.gallery.snapshot import GalleryView, Snapshot, Stored
from ridgeline.gallery.sweep import sweep
from ridgeline.generator.output import Order
from ridgeline.inputs.exchange import lone_print, unpack
from ridgeline.inputs.images import encode
from ridgeline.inputs.prints import PrintInput
from ridgeline.search import router
from ridgeline.search.probes import Probe
from ridgeline.search.scan import Scanner
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Deletion, Identification, IngestReport, Subject, Verification


def warm_up(view: GalleryView, scanner: Scanner | None) -> None:
    """A stranger's search opens everything that any search needs."""
    identify(view, scanner, Probe("", list(Order(0, range(1), 1, range(1, 2)).prints())), SearchOptions())


def identify(view: GalleryView, scanner: Scanner | None, probe: Probe, options: SearchOptions) -> Identification:
    return router.search(view, probe, options, scanner or router.LOCAL)


def identify_subject(
    view: GalleryView, scanner: Scanner | None, subject: str, options: SearchOptions
) -> Identification:
    with view.latest() as snapshot:
        return router.search_enrolled(snapshot, subject, options, scanner or router.LOCAL)


def verify(view: GalleryView, first: PrintInput, second: PrintInput, fmr: float) -> Verification:
    with view.latest() as snapshot:
        return snapshot.pipeline.verify(lone_print(first), lone_print(second), fmr)


def prepare(view: GalleryView, workspace: Path, rows: list[PrintInput]) -> commits.Prepared:
    return enrolment.prepare(view, workspace, (each for row in rows for each in unpack(row)))


def commit(view: GalleryView, prepared: commits.Prepared) -> IngestReport:
    """Merging is left to `keep_up`."""
    return commits.commit(view, prepared)


def describe(view: GalleryView, subject: str) -> Subject:
    with view.latest() as snapshot:
        return Subject(subject, tuple(map(subjects.describe, subjects.enrolled(snapshot, subject))))


def delete(view: GalleryView, subject: str) -> Deletion:
    [deletion] = commits.delete(view, [subject])
    if not deletion.deleted:
        raise NotEnrolledError(subject)
    return deletion


def image(view: GalleryView, subject: str, print_id: str) -> bytes:
    with view.latest() as snapshot:
        return _stored(snapshot, subject, print_id).as_given().read()


def compare(view: GalleryView, subject: str, print_id: str, rows: list[PrintInput]) -> bytes:
    """A PNG of an enrolled print beside the one of these that is most like it."""
    with view.latest() as snapshot:
        pipeline, probes, refusals = snapshot.pipeline, [], []
        enrolled = pipeline.examine(_stored(snapshot, subject, print_id).as_given())
    if len(prints := [each for row in rows for each in unpack(row)]) > router.MOST_PRINTS:
        raise RidgelineError(f"a probe may have {router.MOST_PRINTS} prints, and this one has more")
    for given in prints:
        try:
            probes.append(pipeline.examine(given))
        except BadPrintError as error:
            refusals.append(error)
    if not probes:
        raise refusals[0]
    compared = ((probe, pipeline.scorer(probe.features.template, enrolled.features.template)) for probe in probes)
    best, scored = max(compared, key=lambda each: each[1].score)
    return encode(drawing.draw_pair(best, enrolled, scored)[..., ::-1])


def keep_up(view: GalleryView, purge: bool) -> bool:
    """Returns whether old files are left, for their readers."""
    merging.tidy(view)
    if purge:
        merging.purge(view)
    return bool(sweep(view.folder))


def let_go(view: GalleryView) -> None:
    """An idle worker's mappings would keep removed files on the disk."""
    with view.latest():
        pass


def _stored(snapshot: Snapshot, subject: str, print_id: str) -> Stored:
    for stored in subjects.enrolled(snapshot, subject):
        if stored.value("print_id").hex() == print_id:
            return stored
    raise NotEnrolledError(subject, print_id)
