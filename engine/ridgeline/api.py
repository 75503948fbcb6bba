"""The Python API."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np

from ridgeline.errors import NotEnrolledError, UnreadableError, UnusableError
from ridgeline.inputs.exchange import lone_print
from ridgeline.inputs.images import encode
from ridgeline.inputs.labels import Labeller
from ridgeline.inputs.prints import PrintInput, parse_dpi, parse_subject
from ridgeline.inputs.probes import Probe
from ridgeline.inputs.sources import Sources
from ridgeline.model.files import Model
from ridgeline.operations import comparing, deduplicating, enrolling, migrating, searching, subjects, upkeep
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.positions import parse_finger
from ridgeline.prints.values import printable
from ridgeline_schemas.requests import DEFAULT_FALSE_PAIRS, DEFAULT_FMR, Effort, SearchOptions
from ridgeline_schemas.results import (
    CheckReport,
    Classification,
    Compaction,
    Duplicate,
    EnrolledPrint,
    GalleryInfo,
    Identification,
    IngestReport,
    MigrationReport,
    Status,
    Verification,
)

Location = str | PathLike[str]
Image = Location | bytes | np.ndarray
Finger = int | str


class Gallery:
    """The gallery in a folder. The first enrolment makes it, with `model`; each call sees all earlier commits."""

    def __init__(self, path: Location, model: Location | None = None) -> None:
        self._gallery = OpenGallery(Path(path).absolute())
        self._model = None if model is None else Model.find(model)
        if self._gallery.folder.exists():
            self._gallery.folder.require(self._model)

    def enrol(self, subject: str, image: Image, finger: Finger = 0, dpi: float | None = None) -> bool:
        """Enrol one print. Returns False if it was enrolled already. Raises UnreadableError or UnusableError."""
        subject, given = parse_subject(subject), lone_print(_given(image, finger, dpi))
        self._gallery.folder.create(self._model)
        report = enrolling.enrol(self._gallery, subject, [given])
        for refused in report.rejections:
            kind = UnusableError if refused.status is Status.UNUSABLE else UnreadableError
            raise kind(f"{refused.source}: {refused.reason}")
        return bool(report.enrolled)

    def ingest(
        self,
        *sources: Location,
        dpi: float | None = None,
        name_pattern: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> IngestReport:
        """Enrol files, folders, manifests or Parquet shards, in this process. Bad prints are reported, not raised."""
        prints = Sources.open(sources, Labeller(dpi, name_pattern, columns, enrolling=True))
        self._gallery.folder.create(self._model)
        return enrolling.ingest(self._gallery, prints)

    def identify(
        self,
        images: Image | Sequence[Image] | Mapping[Finger, Image],
        finger: Finger = 0,
        dpi: float | None = None,
        *,
        top: int = SearchOptions.top,
        fpir: float = SearchOptions.fpir,
        all_classes: bool = False,
        exhaustive: bool = False,
        effort: Effort | str = SearchOptions.effort,
    ) -> Identification:
        """Search with one print, or with several of one person: a list, or a dictionary by finger."""
        if isinstance(images, Mapping):
            rows = [_given(image, position, dpi) for position, image in images.items()]
        else:
            rows = [_given(image, finger, dpi) for image in (images if isinstance(images, list | tuple) else [images])]
        options = SearchOptions(top, fpir, all_classes, exhaustive, effort)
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

    def dedup(self, false_pairs: float = DEFAULT_FALSE_PAIRS, effort: Effort | str = Effort.NORMAL) -> list[Duplicate]:
        """List the subjects who are enrolled twice. After a stop, the same call goes on."""
        return deduplicating.find_duplicates(self._gallery, false_pairs, effort)

    def prints(self, subject: str) -> list[EnrolledPrint]:
        """List a subject's prints: none, if the subject is not enrolled."""
        with suppress(NotEnrolledError):
            return list(subjects.describe(self._gallery, subject).prints)
        return []

    def images(self, subject: str) -> list[bytes]:
        """Fetch a subject's images as they were received, in the order of `prints`."""
        with suppress(NotEnrolledError):
            return subjects.images(self._gallery, subject)
        return []

    def delete(self, subject: str) -> int:
        """Take a subject out of the gallery, and return the number of prints. `compact` removes them from the disk."""
        return subjects.delete(self._gallery, [subject])[0].deleted

    def compact(self) -> Compaction:
        """Merge segments, and remove deleted prints from the disk."""
        return upkeep.compact(self._gallery)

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
    return comparing.classify(Model.find(model), [lone_print(_given(image, 0, dpi))])[0]


def _given(image: object, finger: Finger, dpi: float | None) -> PrintInput:
    position, dpi = parse_finger(finger), parse_dpi(dpi)
    if isinstance(image, str | PathLike):
        path = Path(image)
        return PrintInput(printable(path), path, printable(path.stem), position, dpi)
    if isinstance(image, np.ndarray):
        return PrintInput("array", encode(image), "probe", position, dpi)
    if isinstance(image, bytes | bytearray | memoryview):
        return PrintInput("bytes", bytes(image), "probe", position, dpi)
    raise UnreadableError(f"an image must be a path, bytes or a numpy array, not {type(image).__name__}")
