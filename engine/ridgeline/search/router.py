"""One search, from a probe's prints to a decision. Every interface goes through `identify`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ridgeline.errors import RidgelineError, UnreadableError
from ridgeline.gallery import subjects
from ridgeline.gallery.snapshot import GalleryView, Snapshot, Stored
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.prints import rejection
from ridgeline.pipeline import Features
from ridgeline.search import effort, fusion
from ridgeline.search.probes import Probe
from ridgeline.search.routing import likely_classes
from ridgeline.search.scan import LocalScanner, Scanner
from ridgeline.search.scoring import Scores
from ridgeline.search.shortlist import Hits
from ridgeline.spreading import batches
from ridgeline.timing import Stopwatch
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.requests import Effort, SearchOptions
from ridgeline_schemas.results import Candidate, Identification, ProbePrint, Rejection, Searched, Status

WITHOUT_INDEX = 32  # A gallery of so few prints is re-ranked whole.
GLANCE = 2  # prints of the likely classes that are re-ranked before those are given up
FOLLOWED_UP = 3  # This many leading subjects have their other prints compared too.
MOST_PRINTS = 100
LOCAL = LocalScanner()


def search(view: GalleryView, probe: Probe, options: SearchOptions, scanner: Scanner = LOCAL) -> Identification:
    """From images."""
    stopwatch = Stopwatch()
    with view.latest() as snapshot:
        with stopwatch.stage("decode"):
            prints = [each for row in probe.rows[: MOST_PRINTS + 1] for each in unpack(row)]
        if len(prints) > MOST_PRINTS:
            refusal = UnreadableError(f"a probe may have {MOST_PRINTS} prints, and this one has more")
            return identify(snapshot, probe.name, [rejection(prints[0], refusal)], options, stopwatch)
        extracted = list(snapshot.pipeline.extract_all(prints, stopwatch))
        return identify(snapshot, probe.name, extracted, options, stopwatch, scanner)


def search_enrolled(
    snapshot: Snapshot, subject: str, options: SearchOptions, scanner: Scanner = LOCAL
) -> Identification:
    """Search all classes with an enrolled subject's own prints, for anyone else who has them."""
    own = subjects.enrolled(snapshot, subject)
    best = sorted(own, key=lambda each: (-each.value("quality"), each.tie_breaker()))[:MOST_PRINTS]
    options = replace(options, all_classes=True)
    return identify(snapshot, subject, list(map(_features, best)), options, Stopwatch(), scanner, set(own))


def identify(
    snapshot: Snapshot,
    name: str,
    extracted: Sequence[Features | Rejection],
    options: SearchOptions,
    stopwatch: Stopwatch,
    scanner: Scanner = LOCAL,
    without: Collection[Stored] = (),
) -> Identification:
    threshold = fusion.threshold(options.fpir, snapshot.manifest.fingers)
    effort.require_level(options.effort)
    if options.top < 1:
        raise RidgelineError(f"top must be at least 1, not {options.top}")
    if not extracted:
        raise RidgelineError("a probe must have at least one print")
    prints = [each for each in extracted if isinstance(each, Features)]
    rejections = tuple(each for each in extracted if isinstance(each, Rejection))
    reason = "; ".join(each.reason if len(extracted) == 1 else f"{each.source}: {each.reason}" for each in rejections)
    if not prints:
        status = Status.UNUSABLE if any(each.status is Status.UNUSABLE for each in rejections) else Status.UNREADABLE
        return Identification(name, status, reason, rejections=rejections, milliseconds=stopwatch.milliseconds())

    passes = _Passes(snapshot, prints, threshold, options.top, stopwatch, without)
    if options.exhaustive or snapshot.manifest.prints <= WITHOUT_INDEX:
        candidates = passes.every_print()
    else:
        candidates = () if options.all_classes else passes.through_index(scanner, options.effort, everywhere=False)
        if not (candidates and candidates[0].match):
            candidates = passes.through_index(scanner, options.effort, everywhere=True)
    return Identification(
        probe=name,
        status=Status.MATCH if candidates and candidates[0].match else Status.NO_MATCH,
        reason=reason or (None if snapshot.manifest.prints else "the gallery is empty"),
        candidates=candidates,
        threshold=threshold,
        searched=passes.searched(),
        prints=tuple(
            ProbePrint(each.source, each.finger, each.pattern, each.quality, each.dpi, each.dpi_from) for each in prints
        ),
        rejections=rejections,
        milliseconds=stopwatch.milliseconds(),
    )


def _features(stored: Stored) -> Features:
    fields = {name: stored.value(name) for name in ("source", "finger", "quality", "dpi", "dpi_from")}
    return Features(**fields, template=stored.template(), probabilities=np.array(stored.value("probabilities")))


class _Passes:
    """What has been searched so far. A wider pass repeats none of it."""

    def __init__(
        self,
        snapshot: Snapshot,
        prints: list[Features],
        threshold: float,
        top: int,
        stopwatch: Stopwatch,
        without: Collection[Stored],
    ) -> None:
        self._snapshot, self._prints, self._top, self._without = snapshot, prints, top, without
        self._stage = stopwatch.stage
        self._hits: list[Hits] = []
        self._everywhere = False
        with self._stage("rerank"):
            self._scores = Scores(snapshot, prints, threshold)

    def every_print(self) -> tuple[Candidate, ...]:
        self._everywhere = True
        with self._stage("rerank"):
            others = (stored for stored in self._snapshot.prints() if stored not in self._without)
            for some in batches(others, 1000):
                self._scores.add([(probe, stored) for stored in some for probe in range(len(self._prints))])
        with self._stage("decide"):
            return self._scores.candidates(self._top)

    def through_index(self, scanner: Scanner, level: Effort | str, everywhere: bool) -> tuple[Candidate, ...]:
        self._everywhere = everywhere
        with self._stage("index"):
            self._hits = self._hits or [
                Hits(self._snapshot, scanner, level, each.template, each.finger) for each in self._prints
            ]
            for hits, each in zip(self._hits, self._prints, strict=True):
                hits.search(PATTERNS if everywhere else likely_classes(each.probabilities))
            shortlists = [hits.shortlist(self._top, everywhere, self._without) for hits in self._hits]
        if not everywhere:
            # A mate nearly always leads. If none does, the wider pass will make a better list than this one.
            leaders = self._rerank([shortlist[:GLANCE] for shortlist in shortlists])
            if not (leaders and leaders[0].match):
                return leaders
        return self._rerank(shortlists)

    def _rerank(self, shortlists: list[list[Stored]]) -> tuple[Candidate, ...]:
        with self._stage("rerank"):
            self._scores.add([(probe, stored) for probe, shortlist in enumerate(shortlists) for stored in shortlist])
        with self._stage("decide"):
            leaders = self._scores.ranking()[:FOLLOWED_UP]
        with self._stage("rerank"):
            self._scores.add(
                [
                    (probe, stored)
                    for subject in leaders
                    for stored in self._scores.enrolled[subject]
                    for probe, each in enumerate(self._prints)
                    if self._everywhere or not each.finger or stored.value("finger") in (0, each.finger)
                ]
            )
        with self._stage("decide"):
            return self._scores.candidates(self._top)

    def searched(self) -> Searched:
        covered = [hits.classes for hits in self._hits] or [set(PATTERNS)]
        counts = dict(zip(PATTERNS, self._snapshot.class_counts.tolist(), strict=True))
        prints = sum(counts[pattern] for classes in covered for pattern in classes) / len(covered)
        return Searched(
            classes=tuple(pattern for pattern in PATTERNS if any(pattern in classes for classes in covered)),
            all_fingers=self._everywhere or not any(each.finger for each in self._prints),
            share=round(prints / max(self._snapshot.manifest.prints, 1), 4),
            codes=sum(hits.scanned for hits in self._hits),
            compared=len(self._scores),
        )
