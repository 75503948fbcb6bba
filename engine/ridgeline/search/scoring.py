"""The exact re-rank: scores of pairs of prints, and from them each subject's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ridgeline.gallery.snapshot import Snapshot, Stored, templates_of
from ridgeline.pipeline import Features
from ridgeline.search import fusion
from ridgeline_schemas.results import Candidate, PairScore

SAME_FINGER = 45  # Probe prints that score this against each other count as one finger.

Key = tuple[int, Stored]  # a probe print's number, and an enrolled print


class Scores:
    """No pair is scored twice, however often a search widens."""

    def __init__(self, snapshot: Snapshot, prints: Sequence[Features], threshold: float) -> None:
        self._snapshot, self._prints, self._threshold = snapshot, prints, threshold
        self._scores: dict[str, dict[Key, float]] = defaultdict(dict)
        self._fused: dict[str, tuple[float, list[Key]]] = {}
        self._fingers = self._tell_fingers_apart()
        self.enrolled: dict[str, list[Stored]] = {}  # every print of each subject ranked so far

    def __len__(self) -> int:
        return sum(map(len, self._scores.values()))

    def add(self, pairs: Iterable[Key]) -> None:
        new: dict[Stored, set[int]] = defaultdict(set)
        for probe, stored in pairs:
            if (probe, stored) not in self._scores[stored.value("subject")]:
                new[stored].add(probe)
        for (stored, probes), template in zip(new.items(), templates_of(new), strict=True):
            subject = stored.value("subject")
            self._fused.pop(subject, None)
            for probe in probes:
                self._scores[subject][probe, stored] = self._snapshot.pipeline.score(
                    self._prints[probe].template, template
                )

    def ranking(self) -> list[str]:
        """Subjects, best first."""
        self.enrolled |= self._snapshot.prints_of(self._scores.keys() - self.enrolled.keys())
        self._fused |= {subject: self._fuse(subject) for subject in self._scores.keys() - self._fused.keys()}
        return sorted(self._fused, key=lambda subject: (-self._fused[subject][0], subject))

    def candidates(self, top: int) -> tuple[Candidate, ...]:
        return tuple(map(self._candidate, self.ranking()[:top]))

    def _candidate(self, subject: str) -> Candidate:
        score, used = self._fused[subject]
        pairs = tuple(
            PairScore(
                self._prints[probe].source,
                stored.value("source"),
                stored.value("finger"),
                self._scores[subject][probe, stored],
                stored.value("print_id").hex(),
            )
            for probe, stored in used
        )
        return Candidate(subject, score, score >= self._threshold, pairs)

    def _fuse(self, subject: str) -> tuple[float, list[Key]]:
        scores = self._scores[subject]
        keys = sorted(scores, key=lambda key: (key[0], key[1].tie_breaker()))
        positions = {stored: stored.value("finger") for stored in self.enrolled[subject]}
        pairs = [
            fusion.Pair(scores[probe, stored], self._fingers[probe], positions[stored], stored)
            for probe, stored in keys
        ]
        score, used = fusion.fuse(pairs, len(self._prints), list(positions.values()))
        return score, [keys[i] for i in used]

    def _tell_fingers_apart(self) -> list[int]:
        """A number for each probe print, shared by impressions of one finger, which must not count as two witnesses."""
        numbers = list(range(len(self._prints)))
        for i, later in enumerate(self._prints):
            for j, earlier in enumerate(self._prints[:i]):
                same_position = later.finger and later.finger == earlier.finger
                if same_position or self._snapshot.pipeline.score(later.template, earlier.template) >= SAME_FINGER:
                    numbers = [numbers[j] if number == numbers[i] else number for number in numbers]
        return numbers
