"""The Python API."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ridgeline.errors import UnreadableError, UnusableError
from ridgeline.gallery import checking, commits, enrolment, merging, subjects
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.inputs.exchange import lone_print
from ridgeline.inputs.images import encode
from ridgeline.inputs.labels import Labeller
from ridgeline.inputs.positions import parse_finger
from ridgeline.inputs.prints import PrintInput, parse_dpi, parse_subject
from ridgeline.inputs.sources import Sources
from ridgeline.inputs.values import printable
from ridgeline.model import Model
from ridgeline.pipeline import pipeline_for
from ridgeline.search import router
from ridgeline.search.probes import Probe, Probes
from ridgeline_schemas.requests import DEFAULT_FMR, Effort, SearchOptions
from ridgeline_schemas.results import (
    CheckReport,
    Classification,
    EnrolledPrint,
    GalleryInfo,
    Identification,
    IngestReport,
    Status,
    Verification,
)

Location = str | PathLike[str]
Image = Location | bytes | np.ndarray
Finger = int | str


class Gallery:
    """The gallery in a folder. The first enrolment makes it, with `model`; each call sees all earlier commits."""

    def __init__(self, path: Location, model: Location | None = None) -> None:
        self._folder = GalleryFolder(Path(path).absolute())
        self._view = GalleryView(self._folder)
        self._model = None if model is None else Model.find(model)
        if self._folder.exists():
            self._folder.require(self._model)

    def enrol(self, subject: str, image: Image, finger: Finger = 0, dpi: float | None = None) -> bool:
        """Returns False if this very print was enrolled already. Raises UnreadableError or UnusableError."""
        given = replace(lone_print(_given(image, finger, dpi)), subject=parse_subject(subject))
        self._folder.create(self._model)
        report = enrolment.combined(enrolment.enrol(self._view, [[given]]))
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
        shares = Sources.open(sources, Labeller(dpi, name_pattern, columns, enrolling=True)).split(
            enrolment.SEGMENT_ROWS
        )
        self._folder.create(self._model)
        return enrolment.combined(enrolment.enrol(self._view, shares))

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
        return router.search(self._view, Probe(rows[0].subject if rows else "", rows), options)

    def identify_all(
        self,
        *sources: Location,
        dpi: float | None = None,
        name_pattern: str | None = None,
        columns: Mapping[str, str] | None = None,
        options: SearchOptions | None = None,
    ) -> Iterator[Identification]:
        """Search with every subject of these files, folders, manifests or Parquet shards."""
        self._folder.manifest()
        probes = Probes(Sources.open(sources, Labeller(dpi, name_pattern, columns)))
        return (router.search(self._view, probe, options or SearchOptions()) for probe in probes)

    def identify_subject(self, subject: str, options: SearchOptions | None = None) -> Identification:
        """Search with an enrolled subject's prints, for anyone else who has them."""
        with self._view.latest() as snapshot:
            return router.search_enrolled(snapshot, parse_subject(subject), options or SearchOptions())

    def prints(self, subject: str) -> list[EnrolledPrint]:
        """Empty if the subject is not enrolled."""
        with self._view.latest() as snapshot:
            return list(map(subjects.describe, subjects.prints_of(snapshot, parse_subject(subject))))

    def images(self, subject: str) -> list[bytes]:
        """As they were received, in the order of `prints`, for a person to check a match."""
        with self._view.latest() as snapshot:
            return [stored.image() or b"" for stored in subjects.prints_of(snapshot, parse_subject(subject))]

    def delete(self, subject: str) -> int:
        """Hide a subject's prints, and return their number. `compact` removes them from the disk."""
        return commits.delete(self._view, [parse_subject(subject)])[0].deleted

    def compact(self) -> None:
        merging.compact(self._view)

    def check(self) -> CheckReport:
        """Verify every file, and rebuild damaged indexes."""
        return checking.check(GalleryView(self._folder))

    def info(self) -> GalleryInfo:
        return self._folder.info()


def verify(
    first: Image, second: Image, dpi: float | None = None, *, fmr: float = DEFAULT_FMR, model: Location = "default"
) -> Verification:
    """Are these two prints of one finger? `fmr` is the share of pairs of different fingers that may pass."""
    one, other = (lone_print(_given(each, 0, dpi)) for each in (first, second))
    return pipeline_for(Model.find(model)).verify(one, other, fmr)


def classify(image: Image, dpi: float | None = None, *, model: Location = "default") -> Classification:
    """A print's pattern class and quality."""
    return pipeline_for(Model.find(model)).classify(lone_print(_given(image, 0, dpi)))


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
