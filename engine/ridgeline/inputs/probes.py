"""Grouping the prints of a source into probes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ridgeline.inputs.captures import Capture, composed
from ridgeline.inputs.sources import Sources

MOST_PRINTS = 100  # in a probe
TOO_MANY = f"a probe may have {MOST_PRINTS} prints, and this has more"


@dataclass(frozen=True)
class Probe:
    """The prints of one person. Each row may be an exchange file that holds several."""

    name: str
    rows: list[Capture]


class Probes:
    """Rows of one subject make one probe, which comes when its last row is read.

    Files that only share a name, in different folders, are separate probes, and so is each row without a subject.
    """

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._keys = [
            (composed(row.subject), row.named_from if row.subject else row.source) for row in sources.labels()
        ]
        self._awaited = Counter(self._keys)

    def __len__(self) -> int:
        return len(self._awaited)

    def __iter__(self) -> Iterator[Probe]:
        waiting = defaultdict(list)
        for key, row in zip(self._keys, self._sources.rows(), strict=True):
            waiting[key].append(row)
            if len(waiting[key]) == self._awaited[key]:
                yield Probe(key[0], waiting.pop(key))
