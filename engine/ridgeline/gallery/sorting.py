"""Sorting new prints by partition.

A share of a bulk ingest has only a few prints for each partition of a divided gallery, and a segment for each few would
cost more than their extraction. So they wait in files, until one segment can be made from those of many shares.
"""

import pickle
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ridgeline.gallery.draft import Draft
from ridgeline.gallery.partitions import split
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.inputs.captures import Capture

if TYPE_CHECKING:
    from ridgeline.index.quantiser import Quantiser

SortedFiles = dict[str, Path]
"""For each partition, a file of the captures that wait for it."""


class Sorter:
    """Takes the place of a Draft."""

    def __init__(self, workspace: Path, partitions: Sequence[str]) -> None:
        self._workspace, self._partitions = workspace, partitions
        self._files: SortedFiles = {}

    def add(self, identity: bytes, given: Capture, *rest: Any) -> None:
        [name] = split(self._partitions, keys_of([given.subject]))
        if name not in self._files:
            self._files[name] = self._workspace / uuid.uuid4().hex
        with self._files[name].open("ab") as file:
            pickle.dump((identity, replace(given, image=given.read()), *rest), file)

    def finish(self) -> SortedFiles:
        return self._files


def new_draft(workspace: Path, quantiser: Quantiser, partitions: Sequence[str]) -> Draft | Sorter:
    return Sorter(workspace, partitions) if len(partitions) > 1 else Draft(workspace, quantiser)


def segment_of(files: Iterable[Path], workspace: Path, quantiser: Quantiser) -> FinishedSegment:
    draft = Draft(workspace, quantiser)
    for path in files:
        with path.open("rb") as file:
            while file.peek(1):
                draft.add(*pickle.load(file))
    return draft.finish()
