"""One search, from a probe's prints to a decision. Every interface goes through `identify`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ridgeline.errors import RidgelineError
from ridgeline.gallery.snapshot import Snapshot, Stored
from ridgeline.pipeline import Features
from ridgeline.search import fusion
from ridgeline.search.routing import likely_classes
from ridgeline.search.shortlist import Hits
from ridgeline.timing import Stopwatch
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Candidate, Identification, PairScore, ProbePrint, Rejection, Searched, Status

SHORTLIST = 32
FOLLOWED_UP = 3  # This many leading subjects have their other prints compared too.
SAME_FINGER = 45  # Probe prints that score this against each other count as one finger.
MOST_PRINTS = 100


def identify(
    snapshot: Snapshot,
    name: str,
    extracted: Sequence[Features | Rejection],
    options: SearchOptions,
    stopwatch: Stopwatch,
) -> Identification:
    threshold = fusion.threshold(options.fpir, snapshot.manifest.fingers)
    if options.top < 1:
        raise RidgelineError(f"top must be at least 1, not {options.top}")
    if not 1 <= len(extracted) <= MOST_PRINTS:
        raise RidgelineError(f"probe {name!r} has {len(extracted)} prints; it must have 1 to {MOST_PRINTS}")
    prints = [each for each in extracted if isinstance(each, Features)]
    rejections = tuple(each for each in extracted if isinstance(each, Rejection))
    reason = "; ".join(each.reason if len(extracted) == 1 else f"{each.source}: {each.reason}" for each in rejections)
    if not prints:
        status = Status.UNUSABLE if any(each.status is Status.UNUSABLE for each in rejections) else Status.UNREADABLE
        return Identification(name, status, reason, rejections=rejections, milliseconds=stopwatch.milliseconds())

    search = _Search(snapshot, prints, threshold, options.top, stopwatch)
    if options.exhaustive or snapshot.manifest.prints <= SHORTLIST:
        candidates = search.every_print()
    else:
        candidates = [] if options.all_classes else search.through_index(everywhere=False)
        if not (candidates and candidates[0].match):
            candidates = search.through_index(everywhere=True)
    return Identification(
        probe=name,
        status=Status.MATCH if candidates and candidates[0].match else Status.NO_MATCH,
        reason=reason or (None if snapshot.manifest.prints else "the gallery is empty"),
        candidates=tuple(candidates),
        threshold=threshold,
        searched=search.searched(),
        prints=tuple(ProbePrint(each.source, each.finger, each.pattern, each.quality, each.dpi) for each in prints),
        rejections=rejections,
        milliseconds=stopwatch.milliseconds(),
    )


class _Search:
    """What has been searched and scored so far. A wider pass repeats none of it."""

    def __init__(
        self, snapshot: Snapshot, prints: list[Features], threshold: float, top: int, stopwatch: Stopwatch
    ) -> None:
        self._snapshot, self._prints, self._threshold, self._top = snapshot, prints, threshold, top
        self._stage = stopwatch.stage
        self._hits: list[Hits] = []
        self._everywhere = False
        self._scores: dict[str, dict[tuple[int, Stored], float]] = defaultdict(dict)
        self._enrolled: dict[str, list[Stored]] = {}
        with self._stage("rerank"):
            self._fingers = self._tell_fingers_apart()

    def every_print(self) -> list[Candidate]:
        self._everywhere = True
        self._rerank((probe, stored) for stored in self._snapshot.prints() for probe in range(len(self._prints)))
        return self._decide()

    def through_index(self, everywhere: bool) -> list[Candidate]:
        self._everywhere = everywhere
        with self._stage("index"):
            self._hits = self._hits or [Hits(self._snapshot, each) for each in self._prints]
            for hits, each in zip(self._hits, self._prints, strict=True):
                hits.search(PATTERNS if everywhere else likely_classes(each.probabilities))
            shortlists = [hits.shortlist(max(SHORTLIST, self._top), everywhere) for hits in self._hits]
        self._rerank((probe, stored) for probe, shortlist in enumerate(shortlists) for stored in shortlist)
        candidates = self._decide(max(self._top, FOLLOWED_UP))
        further = [
            (probe, stored)
            for candidate in candidates[:FOLLOWED_UP]
            for stored in self._enrolled[candidate.subject]
            for probe, each in enumerate(self._prints)
            if everywhere or not each.finger or stored.value("finger") in (0, each.finger)
        ]
        return self._decide() if self._rerank(further) else candidates[: self._top]

    def searched(self) -> Searched:
        covered = [hits.classes for hits in self._hits] or [set(PATTERNS)]
        counts = dict(zip(PATTERNS, self._snapshot.class_counts.tolist(), strict=True))
        prints = sum(counts[pattern] for classes in covered for pattern in classes) / len(covered)
        return Searched(
            classes=tuple(pattern for pattern in PATTERNS if any(pattern in classes for classes in covered)),
            all_fingers=self._everywhere or not any(each.finger for each in self._prints),
            share=round(prints / max(self._snapshot.manifest.prints, 1), 4),
            codes=sum(hits.scanned for hits in self._hits),
            compared=sum(map(len, self._scores.values())),
        )

    def _tell_fingers_apart(self) -> list[int]:
        """A number for each probe print, shared by impressions of one finger, which must not count as two witnesses."""
        numbers = list(range(len(self._prints)))
        for i, later in enumerate(self._prints):
            for j, earlier in enumerate(self._prints[:i]):
                same_position = later.finger and later.finger == earlier.finger
                if same_position or self._snapshot.pipeline.score(later.template, earlier.template) >= SAME_FINGER:
                    numbers = [numbers[j] if number == numbers[i] else number for number in numbers]
        return numbers

    def _rerank(self, pairs: Iterable[tuple[int, Stored]]) -> bool:
        """Returns whether any pair was new."""
        any_new = False
        with self._stage("rerank"):
            for probe, stored in pairs:
                scores = self._scores[stored.value("subject")]
                if (probe, stored) not in scores:
                    scores[probe, stored] = self._snapshot.pipeline.score(
                        self._prints[probe].template, stored.template()
                    )
                    any_new = True
        return any_new

    def _decide(self, top: int | None = None) -> list[Candidate]:
        with self._stage("decide"):
            self._enrolled |= self._snapshot.prints_of(self._scores.keys() - self._enrolled.keys())
            fused = sorted(
                ((*self._fuse(subject), subject) for subject in self._scores), key=lambda each: (-each[0], each[2])
            )
            return [
                Candidate(
                    subject, score, score >= self._threshold, tuple(self._pair_score(subject, key) for key in used)
                )
                for score, used, subject in fused[: top or self._top]
            ]

    def _fuse(self, subject: str) -> tuple[float, list[tuple[int, Stored]]]:
        scores = self._scores[subject]
        keys = sorted(scores, key=lambda key: (key[0], key[1].segment.tie_breakers[key[1].row]))
        pairs = [
            fusion.Pair(scores[probe, stored], self._fingers[probe], stored.value("finger"), stored)
            for probe, stored in keys
        ]
        score, used = fusion.fuse(
            pairs, len(self._prints), [stored.value("finger") for stored in self._enrolled[subject]]
        )
        return score, [keys[i] for i in used]

    def _pair_score(self, subject: str, key: tuple[int, Stored]) -> PairScore:
        probe, stored = key
        return PairScore(
            self._prints[probe].source, stored.value("source"), stored.value("finger"), self._scores[subject][key]
        )
