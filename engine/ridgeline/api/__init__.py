"""The Python API."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np

from ridgeline.api.registry import Location, Registry
from ridgeline.errors import NotEnrolledError, RidgelineError, UnreadableError
from ridgeline.inputs.captures import Capture, error_of, parse_dpi, parse_encounter, parse_subject
from ridgeline.inputs.images import encode
from ridgeline.inputs.labels import Labeller
from ridgeline.inputs.probes import Probe
from ridgeline.inputs.sources import Sources
from ridgeline.ledger.entries import Actor, own_user
from ridgeline.model.files import Model
from ridgeline.operations import comparing, deduplicating, enrolling, migrating, searching, subjects, upkeep
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.attributes import parse_attributes
from ridgeline.prints.positions import parse_finger
from ridgeline.prints.values import printable
from ridgeline_schemas.requests import DEFAULT_FALSE_PAIRS, DEFAULT_FMR, Effort, OnDuplicate, SearchOptions, Where
from ridgeline_schemas.results import (
    CheckReport,
    Claim,
    Classification,
    Compaction,
    Duplicate,
    EnrolledPrint,
    GalleryInfo,
    Identification,
    IngestReport,
    MigrationReport,
    Verification,
)

Image = Location | bytes | np.ndarray
Finger = int | str
Images = list[Image] | tuple[Image, ...] | Mapping[Finger, Image]
Attributes = Mapping[str, object] | None


class Gallery(Registry):
    """The gallery in a folder. The first enrolment makes it, with `model`; each call sees all earlier commits.

    The audit names the account that the program runs under, and with it the `actor` for whom it works.
    """

    def __init__(self, path: Location, model: Location | None = None, *, actor: str | None = None) -> None:
        name = f"{printable(actor)} ({own_user()})" if actor else own_user()
        self._gallery = OpenGallery(Path(path).absolute(), actor=Actor(name))
        self._model = None if model is None else Model.find(model)
        if self._gallery.folder.exists():
            self._gallery.folder.require(self._model)

    @overload
    def enrol(
        self,
        subject: str,
        image: Image,
        finger: Finger = 0,
        dpi: float | None = None,
        *,
        attributes: Attributes = None,
        encounter: str | None = None,
        on_duplicate: OnDuplicate | str = OnDuplicate.REFUSE,
        fpir: float = SearchOptions.fpir,
    ) -> bool: ...

    @overload
    def enrol(
        self,
        subject: str,
        image: Images,
        finger: Finger = 0,
        dpi: float | None = None,
        *,
        attributes: Attributes = None,
        encounter: str | None = None,
        on_duplicate: OnDuplicate | str = OnDuplicate.REFUSE,
        fpir: float = SearchOptions.fpir,
    ) -> IngestReport: ...

    def enrol(
        self,
        subject: str,
        image: Image | Images,
        finger: Finger = 0,
        dpi: float | None = None,
        *,
        attributes: Attributes = None,
        encounter: str | None = None,
        on_duplicate: OnDuplicate | str = OnDuplicate.REFUSE,
        fpir: float = SearchOptions.fpir,
    ) -> bool | IngestReport:
        """Enrol one image, or several that were taken together: a list, or a dictionary by finger.

        For one, it returns whether any print was new, and raises UnreadableError or UnusableError if it has none.
        For several, it returns a report, with the rejections, inconsistencies and cases.
        It raises RefusedError if they are another subject's fingers, contradict this one's, or repeat a finger.
        """
        subject, kept = parse_subject(subject), parse_attributes(attributes or {})
        rows = [
            replace(each, attributes=kept, encounter=parse_encounter(encounter)) for each in _rows(image, finger, dpi)
        ]
        if not rows:
            raise RidgelineError("there is no image to enrol")
        self._gallery.folder.create(self._model)
        report = enrolling.enrol(self._gallery, subject, rows, on_duplicate, fpir)
        if isinstance(image, Mapping | list | tuple):
            return report
        if report.rejections and not (report.enrolled or report.already_enrolled):
            raise error_of(report.rejections[0])
        for remark in (*map(error_of, report.rejections), *(each.reason for each in report.inconsistencies)):
            warnings.warn(f"{subject}: {remark}", stacklevel=2)
        return bool(report.enrolled)

    def ingest(
        self,
        *sources: Location,
        dpi: float | None = None,
        name_pattern: str | None = None,
        columns: Mapping[str, str] | None = None,
        attributes: Sequence[str] = (),
    ) -> IngestReport:
        """Enrol files, folders, manifests or Parquet shards, in this process. Bad prints are reported, not raised.

        Each of `attributes` is a column to keep with the prints, or KEY=VALUE for all of them.
        """
        prints = Sources.open(sources, Labeller(dpi, name_pattern, columns, enrolling=True, attributes=attributes))
        self._gallery.folder.create(self._model)
        return enrolling.ingest(self._gallery, prints)

    def identify(
        self,
        images: Image | Images,
        finger: Finger = 0,
        dpi: float | None = None,
        *,
        top: int = SearchOptions.top,
        fpir: float = SearchOptions.fpir,
        all_classes: bool = False,
        exhaustive: bool = False,
        effort: Effort | str = SearchOptions.effort,
        where: Where | None = None,
    ) -> Identification:
        """Search with one image, or with several of one person: a list, or a dictionary by finger."""
        rows, options = (
            _rows(images, finger, dpi),
            SearchOptions(top, fpir, all_classes, exhaustive, effort, where or {}),
        )
        return searching.identify(self._gallery, Probe(rows[0].subject if rows else "", rows), options)

    def identify_all(
        self,
        *sources: Location,
        dpi: float | None = None,
        name_pattern: str | None = None,
        columns: Mapping[str, str] | None = None,
        options: SearchOptions | None = None,
    ) -> Iterator[Identification]:
        """Search with every subject of these files, folders, manifests or Parquet shards."""
        self._gallery.folder.catalogue()
        prints = Sources.open(sources, Labeller(dpi, name_pattern, columns))
        return searching.identify_all(self._gallery, prints, options or SearchOptions())

    def identify_subject(self, subject: str, options: SearchOptions | None = None) -> Identification:
        """Search with an enrolled subject's prints, for anyone else who has them."""
        return searching.identify_subject(self._gallery, subject, options or SearchOptions())

    def verify(
        self,
        subject: str,
        images: Image | Images,
        finger: Finger = 0,
        dpi: float | None = None,
        *,
        fmr: float = DEFAULT_FMR,
    ) -> Claim:
        """Are these images of this subject? `fmr` is the share of strangers' claims that may pass."""
        return searching.verify_claim(self._gallery, subject, Probe("", _rows(images, finger, dpi)), fmr)

    def dedup(
        self, false_pairs: float = DEFAULT_FALSE_PAIRS, effort: Effort | str = Effort.NORMAL, *, new: bool = False
    ) -> list[Duplicate]:
        """List the subjects who are enrolled twice, and open their cases: all, or those with a `new` subject."""
        return deduplicating.find_duplicates(self._gallery, false_pairs, effort, new)

    def prints(self, subject: str) -> list[EnrolledPrint]:
        """List a subject's prints: none, if the subject is not enrolled."""
        with suppress(NotEnrolledError):
            return list(subjects.describe(self._gallery, subject).prints)
        return []

    def images(self, subject: str) -> list[bytes]:
        """Fetch the capture of each of `prints`, as it was received. The fingers of a slap share theirs."""
        with suppress(NotEnrolledError):
            return subjects.images(self._gallery, subject)
        return []

    def compact(self) -> Compaction:
        """Merge segments, and remove deleted prints from the disk."""
        return upkeep.compact(self._gallery)

    def divide(self, partitions: int) -> GalleryInfo:
        """Spread the subjects over so many partitions, a power of two, for a cluster's nodes to share."""
        self._gallery.folder.create(self._model)
        return upkeep.divide(self._gallery, partitions)

    def check(self) -> CheckReport:
        """Verify every file, and rebuild damaged indexes."""
        return upkeep.check(self._gallery)

    def migrate(
        self, model: Location | None = None, again: bool = False, drop_unusable: bool = False
    ) -> MigrationReport:
        """Extract the stored images with another model, or `again` with the same. Look at the report's `migrated`."""
        self._model = None
        return migrating.migrate(self._gallery, None if model is None else Model.find(model), again, drop_unusable)

    def info(self) -> GalleryInfo:
        """Count what the gallery holds."""
        return self._gallery.info()


def verify(
    first: Image, second: Image, dpi: float | None = None, *, fmr: float = DEFAULT_FMR, model: Location = "default"
) -> Verification:
    """Are these two prints of one finger? `fmr` is the share of pairs of different fingers that may pass."""
    return comparing.verify(Model.find(model), _given(first, 0, dpi), _given(second, 0, dpi), fmr)


def classify(image: Image, dpi: float | None = None, *, model: Location = "default") -> Classification:
    """A print's pattern class and quality."""
    return comparing.classify_one(Model.find(model), _given(image, 0, dpi))


def _rows(images: Image | Images, finger: Finger, dpi: float | None) -> list[Capture]:
    """Images that are no files are numbered, so that a message can say which it means."""
    if isinstance(images, Mapping):
        rows = [_given(image, position, dpi) for position, image in images.items()]
    else:
        rows = [_given(image, finger, dpi) for image in (images if isinstance(images, list | tuple) else [images])]
    numbered = (replace(row, source=f"{row.source} {n}") for n, row in enumerate(rows, 1))
    return [
        other if isinstance(row.image, bytes) and len(rows) > 1 else row
        for row, other in zip(rows, numbered, strict=True)
    ]


def _given(image: object, finger: Finger, dpi: float | None) -> Capture:
    position, dpi = parse_finger(finger), parse_dpi(dpi)
    if isinstance(image, str | PathLike):
        path = Path(image)
        return Capture(printable(path), path, printable(path.stem), position, dpi)
    if isinstance(image, np.ndarray):
        return Capture("array", encode(image), "probe", position, dpi)
    if isinstance(image, bytes | bytearray | memoryview):
        return Capture("bytes", bytes(image), "probe", position, dpi)
    raise UnreadableError(f"an image must be a path, bytes or a numpy array, not {type(image).__name__}")
