"""A gallery's folder: its model, its partitions, and its writers' workspaces."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from ridgeline.errors import GalleryError, RidgelineError
from ridgeline.gallery.partition_folder import COMMIT_LOCK, PartitionFolder
from ridgeline.gallery.partitions import Partitions, among
from ridgeline.ledger.database import Ledger
from ridgeline.model.files import Model
from ridgeline.runtime.files import flush, try_lock
from ridgeline_schemas.catalogue import CATALOGUE_FILE, COUNTS, FORMAT, MODELS_FOLDER, MOST_PARTITIONS, Catalogue
from ridgeline_schemas.results import GalleryInfo

MIGRATION_LOCK = "migration.lock"  # also held by a division
INCOMING_LOCK = "incoming.lock"  # held only while a workspace is made, judged abandoned or announced
WORKSPACE_LOCK = "writer.lock"


class GalleryFolder(PartitionFolder):
    """Until it is divided, a gallery is its own only partition. Then the partitions lie where its segments did."""

    _WITHOUT_CATALOGUE = "is not a gallery"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.models, self.logs, self.incoming = path / MODELS_FOLDER, path / "logs", path / "incoming"
        self.ledger, self.tasks = Ledger(path / "ledger"), path / "tasks"

    @cached_property
    def migration(self) -> GalleryFolder:
        """The gallery that a migration builds, to take this one's place."""
        return GalleryFolder(self.path / "migration")

    def partition(self, name: str) -> PartitionFolder:
        return _partition_folder(self.segments, name) if name else self

    def exists(self) -> bool:
        return (self.path / CATALOGUE_FILE).exists() and self.models.is_dir()

    def lock_beside(self, partition: str, shared: bool = False) -> AbstractContextManager[None]:
        """Hold the gallery's commit lock, after that of a partition. If the gallery is not divided, they are one."""
        return self.lock(shared=shared) if partition else nullcontext()

    def totals(self, partitions: Partitions = None) -> Catalogue:
        """The catalogue, with the segments and counts of all partitions together, or of those of these that it has."""
        with self.reading() as own:
            names = among(own.partition_names, partitions)
            parts = [self.partition(name).catalogue().under(own) if name else own for name in names]
        counts: dict[str, Any] = {name: sum(getattr(each, name) for each in parts) for name in COUNTS}
        return replace(own, segments=tuple(entry for each in parts for entry in each.segments), **counts)

    @contextmanager
    def exclusive(self, lock: str, work: str) -> Iterator[None]:
        """Hold the lock of a long job, or raise GalleryError if another such job is running."""
        self.catalogue()
        with ExitStack() as stack:
            try:
                stack.enter_context(self.lock(lock, wait=False))
            except BlockingIOError:
                raise GalleryError(f"another {work} is running in {self.path}") from None
            yield

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A folder for a writer's unfinished work. If the writer dies, a later sweep removes it."""
        self.catalogue()
        path = self.incoming / uuid.uuid4().hex
        with ExitStack() as stack:
            with self.lock(INCOMING_LOCK):
                self.incoming.mkdir(exist_ok=True)
                path.mkdir()
                try_lock(stack.enter_context((path / WORKSPACE_LOCK).open("wb")))
            stack.callback(shutil.rmtree, path, ignore_errors=True)
            yield path

    def model(self, catalogue: Catalogue) -> Model:
        try:
            model = Model.find(self.models / catalogue.model)
        except RidgelineError as error:
            raise GalleryError(f"the gallery's model is damaged or cannot be used: {error}") from None
        if not all((model.folder / name).exists() for name in model.files) or model.digest != catalogue.model:
            raise GalleryError(f"{model.folder} is damaged: its files are not those that the gallery was made with")
        return model

    def keep_model(self, model: Model) -> None:
        copy = model.copy_files(self.models / model.digest).saved().folder
        flush(*copy.iterdir(), copy, copy.parent, self.path)

    def info(self) -> GalleryInfo:
        with self.reading():
            held = self.totals()
            counts, name = (held.subjects, held.fingers, held.prints, held.filler), self.model(held).spec.name
        migrating, partitions = self.migration.path.exists(), len(held.partition_names)
        return GalleryInfo(*counts, len(held.segments), held.format, name, held.model, migrating, partitions)

    def create(self, model: Model | None) -> None:
        """Make the gallery unless it exists."""
        if not self.exists():
            self._initialise(model or Model.find())
        self.require(model)

    def require(self, model: Model | None) -> None:
        """Check that the gallery can be read and, if a model is given, that it was made with that one."""
        own = self.catalogue()
        if model and model.digest != own.model and not model.stands_for(self.model(own)):
            raise GalleryError(
                f"{self.path} was made with another model ({self.info().model}); codes of two models cannot be "
                "compared, but `ridgeline migrate` moves a gallery to another"
            )

    def _initialise(self, model: Model) -> None:
        made = [path for path in (self.path, *self.path.parents) if not path.exists()]
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        flush(*(path.parent for path in made))
        names = {path.name for path in self.path.iterdir()} - {"lost+found"}
        if names and COMMIT_LOCK not in names:
            raise GalleryError(f"{self.path} holds other files and is not a gallery; name a new or empty folder")
        with self.lock():
            if (self.path / CATALOGUE_FILE).exists():
                return
            if self.segments.exists() and any(self.segments.iterdir()):
                raise GalleryError(f"{self.path} has segments but no {CATALOGUE_FILE}; restore that file from a backup")
            self.path.chmod(0o700)
            self.keep_model(model)
            self.publish(Catalogue(FORMAT, model.digest))


def is_abandoned(workspace: Path) -> bool:
    """Whether its writer has ended or died."""
    try:
        with (workspace / WORKSPACE_LOCK).open("rb") as file:
            return try_lock(file, shared=True)
    except FileNotFoundError, NotADirectoryError:
        return True


@lru_cache(2 * MOST_PARTITIONS)
def _partition_folder(parent: Path, name: str) -> PartitionFolder:
    return PartitionFolder(parent / name)
