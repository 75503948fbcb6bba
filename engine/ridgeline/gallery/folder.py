"""A gallery's folder and its manifest."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from ridgeline.errors import GalleryError
from ridgeline.gallery.files import flush
from ridgeline.model import Model
from ridgeline_schemas.manifest import FORMAT, Manifest, SegmentEntry
from ridgeline_schemas.results import GalleryInfo

MANIFEST = "manifest.json"
LOCK = "commit.lock"


@dataclass(frozen=True)
class GalleryFolder:
    path: Path

    @property
    def segments(self) -> Path:
        return self.path / "segments"

    @property
    def images(self) -> Path:
        return self.path / "images"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    def exists(self) -> bool:
        return (self.path / MANIFEST).exists() and self.segments.is_dir()

    def lock(self) -> FileLock:
        """Held only to commit."""
        return FileLock(self.path / LOCK)

    def manifest(self) -> Manifest:
        path = self.path / MANIFEST
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise GalleryError(
                    f"{self.path} has format {stored['format']}, from a newer Ridgeline; this one reads up to {FORMAT}"
                )
            return Manifest(**stored | {"segments": tuple(SegmentEntry(**entry) for entry in stored["segments"])})
        except (FileNotFoundError, NotADirectoryError):
            raise GalleryError(f"{self.path} is not a gallery: it has no {MANIFEST}") from None
        except (ValueError, KeyError, TypeError) as error:
            raise GalleryError(f"{path} is damaged: {error!r}") from None

    def publish(self, manifest: Manifest) -> None:
        """Replace the manifest atomically. The caller holds the lock, and has flushed all that it names."""
        partial = self.path / f"{MANIFEST}.partial"
        partial.write_text(json.dumps(asdict(manifest)), encoding="utf-8")
        flush(partial)
        partial.replace(self.path / MANIFEST)
        flush(self.path)

    def model(self, manifest: Manifest) -> Model:
        model = Model.find(self.path / "models" / manifest.model)
        if not all((model.folder / name).exists() for name in model.files) or model.digest != manifest.model:
            raise GalleryError(f"{model.folder} is damaged: its files are not those that the gallery was made with")
        return model

    def info(self) -> GalleryInfo:
        manifest = self.manifest()
        counts = (manifest.subjects, manifest.fingers, manifest.prints, len(manifest.segments))
        return GalleryInfo(*counts, manifest.format, self.model(manifest).spec.name, manifest.model)

    def create(self, model: Model | None) -> None:
        """Make the gallery unless it exists."""
        if not self.exists():
            self._initialise(model or Model.find())
        self.require(model)

    def require(self, model: Model | None) -> None:
        """That the gallery can be read and, if a model is given, was made with it."""
        own = self.manifest().model
        if model and model.digest != own:
            raise GalleryError(
                f"{self.path} was made with another model ({self.info().model}); codes of two models cannot be compared"
            )

    def _initialise(self, model: Model) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = {path.name for path in self.path.iterdir()}
        if names and LOCK not in names:
            raise GalleryError(f"{self.path} holds other files and is not a gallery; name a new or empty folder")
        with self.lock():
            if (self.path / MANIFEST).exists():
                return
            if self.segments.exists() and any(self.segments.iterdir()):
                raise GalleryError(f"{self.path} has segments but no {MANIFEST}; restore that file from a backup")
            self.path.chmod(0o700)
            copy = model.copy_files(self.path / "models" / model.digest).saved().folder
            for folder in (self.segments, self.images, self.logs):
                folder.mkdir(exist_ok=True)
            flush(*copy.iterdir(), copy, copy.parent)
            self.publish(Manifest(FORMAT, model.digest))
