"""The exact re-rank: scores of pairs of prints, and from them each subject's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from ridgeline.gallery.records import StoredPrint, templates_of
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.model.loaded import LoadedModel
from ridgeline.search import fusion
from ridgeline.search.agreement import Agreement, Side, count_fingers
from ridgeline.search.person import Search
from ridgeline.search.repeats import find_repeats, tell_fingers_apart
from ridgeline_schemas.results import Candidate, PairScore

Key = tuple[int, StoredPrint]  # a probe print's number, and an enrolled print


class Scores:
    """The scores of one probe in one partition. No pair is scored twice, however often it is asked for."""

    def __init__(self, snapshot: Snapshot, loaded: LoadedModel, search: Search) -> None:
        self._snapshot, self._loaded, self._threshold = snapshot, loaded, search.threshold
        self.prints, self.fingers = search.prints, search.fingers
        self._scores: dict[str, dict[Key, float]] = defaultdict(dict)
        self._fused: dict[str, tuple[float, list[Key]]] = {}
        positions, qualities = np.array([(each.finger, each.quality) for each in self.prints]).T
        self._probe = Side(positions, qualities, self.fingers.take)
        self.enrolled: dict[str, list[StoredPrint]] = {}  # every print of each subject ranked so far

    def __len__(self) -> int:
        return sum(map(len, self._scores.values()))

    def of(self, subject: str) -> Mapping[Key, float]:
        """The pairs with this subject's prints that have been scored."""
        return self._scores[subject]

    def add(self, pairs: Iterable[Key]) -> None:
        new: dict[StoredPrint, set[int]] = defaultdict(set)
        for probe, stored in pairs:
            if (probe, stored) not in self._scores[stored.subject]:
                new[stored].add(probe)
        for (stored, probes), template in zip(new.items(), templates_of(new), strict=True):
            subject = stored.subject
            self._fused.pop(subject, None)
            for probe in probes:
                self._scores[subject][probe, stored] = self._loaded.scorer.score(self.prints[probe].template, template)

    def look_up(self, keys: np.ndarray) -> dict[str, list[StoredPrint]]:
        """Add the subjects with these keys to `enrolled`, and return that."""
        self.enrolled |= self._snapshot.prints_by_key(keys)
        return self.enrolled

    def ranking(self) -> list[str]:
        """Subjects, best first."""
        self.look_up(keys_of(self._scores.keys() - self.enrolled.keys()))
        self._fused |= {subject: self._fuse(subject) for subject in self._scores.keys() - self._fused.keys()}
        return sorted(self._fused, key=lambda subject: (-self._fused[subject][0], subject))

    def at_threshold(self) -> list[str]:
        """The subjects whose score reaches the threshold, best first."""
        return [subject for subject in self.ranking() if self._fused[subject][0] >= self._threshold]

    def candidates(self, top: int) -> list[Candidate]:
        """The best `top` subjects, and all that reach the threshold."""
        return list(map(self._candidate, self.ranking()[: max(top, len(self.at_threshold()))]))

    def _candidate(self, subject: str) -> Candidate:
        (score, used), agreement = self._fused[subject], self._agreement(subject)
        pairs = tuple(
            PairScore(
                self.prints[probe].source,
                stored.source,
                stored.finger,
                self._scores[subject][probe, stored],
                stored.print_id.hex(),
                self.prints[probe].finger,
            )
            for probe, stored in used
        )
        return Candidate(subject, score, score >= self._threshold and not agreement.conflicts, pairs, *agreement)

    def _fuse(self, subject: str) -> tuple[float, list[Key]]:
        scores = self._scores[subject]
        keys = sorted(scores, key=lambda key: (key[0], key[1].tie_breaker))
        positions = {stored: stored.finger for stored in self.enrolled[subject]}
        pairs = [
            fusion.Pair(scores[probe, stored], self.fingers[probe], positions[stored], stored) for probe, stored in keys
        ]
        score, used = fusion.fuse(pairs, len(self.prints), list(positions.values()))
        return score, [keys[i] for i in used]

    def _agreement(self, subject: str) -> Agreement:
        enrolled, scores = self.enrolled[subject], self._scores[subject]
        table, columns = (
            np.full((len(self.prints), len(enrolled)), np.nan),
            {each: n for n, each in enumerate(enrolled)},
        )
        for (probe, stored), score in scores.items():
            table[probe, columns[stored]] = score
        positions, qualities = np.array([(each.finger, each.quality) for each in enrolled]).T

        def fingers(chosen: np.ndarray) -> np.ndarray:
            own, templates = positions[chosen].tolist(), list(templates_of([enrolled[i] for i in chosen]))
            return tell_fingers_apart(own, find_repeats(self._loaded, templates, own))

        return count_fingers(table, self._probe, Side(positions, qualities, fingers))
