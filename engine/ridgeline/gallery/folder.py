"""A gallery's folder and its catalogue."""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from ridgeline.errors import GalleryError, RidgelineError
from ridgeline.model.files import Model
from ridgeline.runtime.files import flush, locked_file, replace_file, try_lock
from ridgeline_schemas.catalogue import CATALOGUE_FILE, FORMAT, MODELS_FOLDER, OLDEST_FORMAT, Catalogue
from ridgeline_schemas.results import GalleryInfo

COMMIT_LOCK = "commit.lock"
INCOMING_LOCK = "incoming.lock"  # held only while a workspace is made, or judged abandoned
WORKSPACE_LOCK = "writer.lock"
_CATALOGUE = TypeAdapter(Catalogue)


class GalleryFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.segments, self.models, self.logs = path, path / "segments", path / MODELS_FOLDER, path / "logs"
        self.incoming, self.retired = path / "incoming", path / "retired"

    @property
    def migration(self) -> "GalleryFolder":
        """The gallery that a migration builds, to take this one's place."""
        return GalleryFolder(self.path / "migration")

    def exists(self) -> bool:
        return (self.path / CATALOGUE_FILE).exists() and self.models.is_dir()

    def lock(self, name: str = COMMIT_LOCK, wait: bool = True) -> AbstractContextManager[None]:
        """Hold one of the gallery's locks, as flock(1) would. Unless it is to `wait`, it may raise BlockingIOError."""
        return locked_file(self.path / name, wait=wait)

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
    def reading(self) -> Iterator[Catalogue]:
        """The current catalogue. No file that it names is removed until the block ends. This never waits."""
        path = self.path / CATALOGUE_FILE
        while True:
            try:
                file = path.open("rb", buffering=0)
            except (FileNotFoundError, NotADirectoryError):
                raise GalleryError(f"{self.path} is not a gallery: it has no {CATALOGUE_FILE}") from None
            with file:
                # If a commit came between the opening and the lock, a sweep may have too.
                if try_lock(file, shared=True) and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    yield parse_catalogue(path, file.read())
                    return

    def catalogue(self) -> Catalogue:
        with self.reading() as catalogue:
            return catalogue

    def publish(self, catalogue: Catalogue) -> None:
        """Replace the catalogue atomically. The caller holds the commit lock, and has flushed all that it names."""
        path, fields = self.path / CATALOGUE_FILE, asdict(replace(catalogue, format=FORMAT))
        if path.exists():
            self.retired.mkdir(exist_ok=True)
            (self.retired / uuid.uuid4().hex).hardlink_to(path)  # Its readers' locks can be seen there.
        replace_file(path, json.dumps(fields | {"crc32": _crc(fields)}).encode())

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

    def admit(self, segment: Path) -> None:
        """Move a finished segment in. The caller holds the commit lock until it has published."""
        if not self.segments.exists():
            self.segments.mkdir()
            flush(self.path)
        segment.rename(self.segments / segment.name)
        flush(self.segments)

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
        with self.reading() as held:
            counts, name = (held.subjects, held.fingers, held.prints, held.filler), self.model(held).spec.name
        return GalleryInfo(*counts, len(held.segments), held.format, name, held.model, self.migration.path.exists())

    def create(self, model: Model | None) -> None:
        """Make the gallery unless it exists."""
        if not self.exists():
            self._initialise(model or Model.find())
        self.require(model)

    def require(self, model: Model | None) -> None:
        """Check that the gallery can be read and, if a model is given, that it was made with that one."""
        own = self.catalogue().model
        if model and model.digest != own:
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


@lru_cache(8)
def parse_catalogue(path: Path, content: bytes) -> Catalogue:
    try:
        stored = json.loads(content)
        if stored["format"] > FORMAT:
            raise GalleryError(
                f"{path.parent} has format {stored['format']}, from a newer Ridgeline; this one reads up to {FORMAT}"
            )
        if stored["format"] < OLDEST_FORMAT or any(path.parent.glob("images/*.parquet")):
            raise GalleryError(
                f"{path.parent} has files of format 1; run `ridgeline migrate --again` on it with Ridgeline 0.1.0 first"
            )
        if stored.pop("crc32") != _crc(stored):
            raise ValueError("its checksum is wrong")
        return _CATALOGUE.validate_python(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise GalleryError(f"{path} is damaged: {error}") from None


def _crc(fields: dict[str, object]) -> int:
    return zlib.crc32(json.dumps(fields).encode())
