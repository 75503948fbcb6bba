"""The Python API."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ridgeline.errors import RidgelineError, UnreadableError, UnusableError
from ridgeline.gallery import writer
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.inputs.images import encode
from ridgeline.inputs.prints import Image, PrintInput, from_file, parse_dpi, parse_finger
from ridgeline.inputs.sources import Sources, in_runs
from ridgeline.model import Model
from ridgeline.pipeline import pipeline_for
from ridgeline.search import probes, router
from ridgeline.timing import Stopwatch
from ridgeline_schemas.requests import DEFAULT_FMR, SearchOptions
from ridgeline_schemas.results import Classification, GalleryInfo, Identification, IngestReport, Status, Verification

Location = str | PathLike[str]
Finger = int | str


class Gallery:
    """The gallery in a folder. The first enrolment makes it, with `model`; each call sees all earlier commits."""

    def __init__(self, path: Location, model: Location | None = None) -> None:
        self._folder = GalleryFolder(Path(path).absolute())
        self._model = None if model is None else Model.find(model)
        self._snapshot: Snapshot | None = None
        if self._folder.exists():
            self._folder.require(self._model)

    def enrol(self, subject: str, image: Image, finger: Finger = 0, dpi: float | None = None) -> bool:
        """Returns False if this very print was enrolled already. Raises UnreadableError or UnusableError."""
        if not isinstance(subject, str) or not subject.strip():
            raise RidgelineError(f"the subject must be text that is not empty, not {subject!r}")
        given = replace(_given(image, finger, dpi), subject=subject.strip(), named_from=None)
        self._folder.create(self._model)
        snapshot = self._latest()
        report = writer.commit(snapshot, writer.prepare(snapshot, [given]))
        for refused in report.rejections:
            raise (UnusableError if refused.status is Status.UNUSABLE else UnreadableError)(
                f"{refused.source}: {refused.reason}"
            )
        return bool(report.enrolled)

    def ingest(self, *sources: Location, dpi: float | None = None) -> IngestReport:
        """Enrol files, folders, manifests or Parquet shards, in this process. Bad prints are reported, not raised."""
        shares = Sources(sources, dpi).split(writer.SEGMENT_ROWS)
        self._folder.create(self._model)
        return writer.combined(
            writer.commit(self._latest(), writer.prepare(self._latest(), in_runs(each))) for each in shares
        )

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
    ) -> Identification:
        """Search with one print, or with several of one person: a list, or a dictionary by finger."""
        if isinstance(images, Mapping):
            prints = [_given(image, position, dpi) for position, image in images.items()]
        else:
            prints = [
                _given(image, finger, dpi) for image in (images if isinstance(images, list | tuple) else [images])
            ]
        snapshot, stopwatch = self._latest(), Stopwatch()
        extracted = [snapshot.pipeline.extract(given, stopwatch) for given in prints]
        name = prints[0].subject if prints else ""
        return router.identify(snapshot, name, extracted, SearchOptions(top, fpir, all_classes, exhaustive), stopwatch)

    def identify_all(
        self, *sources: Location, dpi: float | None = None, options: SearchOptions | None = None
    ) -> Iterator[Identification]:
        """Search with every subject of these files, folders, manifests or Parquet shards."""
        return probes.identify_all(self._latest(), Sources(sources, dpi), options or SearchOptions())

    def images(self, subject: str) -> list[bytes]:
        """A subject's images as they were received, for a person to check a match."""
        snapshot = self._latest()
        return [snapshot.image(stored) for stored in snapshot.prints_of([subject])[subject]]

    def info(self) -> GalleryInfo:
        return self._folder.info()

    def _latest(self) -> Snapshot:
        self._snapshot = self._snapshot.latest() if self._snapshot else Snapshot(self._folder)
        return self._snapshot


def verify(
    first: Image, second: Image, dpi: float | None = None, *, fmr: float = DEFAULT_FMR, model: Location = "default"
) -> Verification:
    """Are these two prints of one finger? `fmr` is the share of pairs of different fingers that may pass."""
    return pipeline_for(Model.find(model)).verify(_given(first, 0, dpi), _given(second, 0, dpi), fmr)


def classify(image: Image, dpi: float | None = None, *, model: Location = "default") -> Classification:
    """A print's pattern class and quality."""
    return pipeline_for(Model.find(model)).classify(_given(image, 0, dpi))


def _given(image: object, finger: Finger, dpi: float | None) -> PrintInput:
    position, dpi = parse_finger(finger), parse_dpi(dpi)
    if isinstance(image, str | PathLike):
        return replace(from_file(Path(image), dpi), finger=position)
    if isinstance(image, np.ndarray):
        return PrintInput("array", encode(image), "probe", position, dpi)
    if isinstance(image, bytes | bytearray | memoryview):
        return PrintInput("bytes", bytes(image), "probe", position, dpi)
    raise UnreadableError(f"an image must be a path, bytes or a numpy array, not {type(image).__name__}")
