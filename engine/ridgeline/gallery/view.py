"""A gallery as one process sees it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.partitions import owners, split
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.inputs.captures import composed
from ridgeline.model.files import Model
from ridgeline_schemas.catalogue import Catalogue


class GalleryView:
    """Keeps the model, and what has been read of each partition, from one state of the gallery to the next."""

    def __init__(self, folder: GalleryFolder) -> None:
        self.folder = folder
        self._catalogue: Catalogue | None = None
        self._model: Model | None = None
        self._snapshots: dict[str, Snapshot] = {}

    @contextmanager
    def latest(self) -> Iterator[GalleryState]:
        """The gallery as of its last commit. The files that it names stay on the disk until the block ends."""
        with self.folder.reading() as catalogue, self.as_of(catalogue) as state:
            yield state

    @contextmanager
    def as_of(self, catalogue: Catalogue) -> Iterator[GalleryState]:
        """The gallery under a catalogue that this process or another is reading."""
        with ExitStack() as stack:
            state = GalleryState(self, catalogue, stack)
            if catalogue is not self._catalogue:
                self._catalogue = catalogue
                self.keep_only(state.partitions)
            yield state

    def keep_only(self, partitions: Iterable[str]) -> None:
        """Unmap the files of all other partitions."""
        for name in set(self._snapshots).difference(partitions):
            self._snapshots.pop(name, None)

    def catch_up(self) -> None:
        """Move to the latest snapshots, since mappings of the earlier ones would keep removed files on the disk."""
        with self.latest() as state:
            for name in list(self._snapshots):
                state.snapshot(name)

    def model(self, catalogue: Catalogue) -> Model:
        """The gallery's own copy, which is verified when it is first asked for."""
        if not (model := self._model) or model.folder.name != catalogue.model:
            model = self._model = self.folder.model(catalogue)
        return model

    def snapshot(self, name: str, catalogue: Catalogue) -> Snapshot:
        last = self._snapshots.get(name)
        if not last or last.catalogue != catalogue or any(each.has_changed() for each in last.segments):
            last = self._snapshots[name] = Snapshot(name, self.folder.partition(name), catalogue, last)
        return last

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it becomes that process's own view, which lasts from one task to the next."""
        return _own_view, (self.folder.path,)


class GalleryState:
    """A gallery's model and partitions. Each partition is read when it is first needed, and then stays as it was."""

    def __init__(self, view: GalleryView, catalogue: Catalogue, stack: ExitStack) -> None:
        self.view, self.catalogue, self.partitions = view, catalogue, catalogue.partition_names
        self._stack, self._read = stack, dict[str, Snapshot]()

    @property
    def model(self) -> Model:
        return self.view.model(self.catalogue)

    def snapshot(self, name: str) -> Snapshot:
        if name not in self._read:
            own = self._stack.enter_context(self.view.folder.partition(name).reading()) if name else self.catalogue
            self._read[name] = self.view.snapshot(name, own.under(self.catalogue))
        return self._read[name]

    def is_overtaken(self) -> bool:
        """Whether prints may have moved since it began, so that its partitions could each lack them."""
        if not self.catalogue.partitions:
            return False
        now = self.view.folder.catalogue()
        return now.change != self.catalogue.change and now.model == self.catalogue.model

    def snapshots(self) -> Iterator[Snapshot]:
        return map(self.snapshot, self.partitions)

    def subjects_from(self, first: int, dormant: bool = False) -> Iterator[list[StoredPrint]]:
        """Each subject's prints, in the order of the subjects' keys, from this key up."""
        [start] = owners(self.partitions, np.array([first], np.uint64))
        return (own for name in self.partitions[start:] for own in self.snapshot(name).subjects_from(first, dormant))

    def prints_of(self, subjects: Iterable[str], dormant: bool = False) -> dict[str, list[StoredPrint]]:
        return self.prints_by_key(keys_of(set(subjects)), dormant)

    def prints_by_key(self, keys: np.ndarray, dormant: bool = False) -> dict[str, list[StoredPrint]]:
        """The prints of the subjects with these distinct keys. Only their own partitions are read."""
        found = defaultdict[str, list[StoredPrint]](list)
        for name, own in split(self.partitions, keys).items():
            found.update(self.snapshot(name).prints_by_key(keys[own], dormant))
        return found

    def stored_ids(self, subjects: Iterable[str]) -> dict[str, str]:
        """For each id as it was typed, the Unicode form that it is stored in, or would be.

        Release 0.1.0 stored ids as they came, so an id's own form is looked for first, and then the two usual ones.
        """
        forms = {each: (each, composed(each), normalize("NFD", each)) for each in subjects}
        held = self.prints_of((form for some in forms.values() if len(set(some)) > 1 for form in some), dormant=True)
        return {each: next((form for form in some if held[form]), composed(each)) for each, some in forms.items()}


@cache
def _own_view(path: Path) -> GalleryView:
    return GalleryView(GalleryFolder(path))
