"""The gallery that an operation works on, with its caller's way of running work."""

import logging
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ridgeline.gallery.folder import GalleryFolder
from ridgeline.model.files import Model
from ridgeline.runtime.parallel import Runner
from ridgeline.search.holders import Holders
from ridgeline_schemas.results import GalleryInfo

if TYPE_CHECKING:
    from ridgeline.gallery.view import GalleryView
    from ridgeline.logs.writing import RunLog
    from ridgeline.model.loaded import LoadedModel


def load(model: Model) -> "LoadedModel":
    """Load a model, and with it the numeric libraries."""
    from ridgeline.model.loaded import load_model

    return load_model(model)


@dataclass(eq=False)
class OpenGallery:
    """Opens nothing until an operation needs it. Its log is finished when it is closed, dropped or the program ends."""

    path: Path
    runner: Runner = field(default_factory=Runner)
    command: str = "python"  # this and the sources describe the run in the logs
    sources: Sequence[Path | str] = ()
    holders: Holders = field(default_factory=Holders)
    on_log_failure: Callable[[], None] = lambda: None

    @cached_property
    def folder(self) -> GalleryFolder:
        return GalleryFolder(self.path.absolute())

    @cached_property
    def view(self) -> "GalleryView":
        from ridgeline.gallery.view import GalleryView

        return GalleryView(self.folder)

    @cached_property
    def log(self) -> "RunLog":
        """A log that cannot be written, as on a read-only disk, stops nothing, and each cause is told once."""
        from ridgeline.logs.writing import RunLog

        warn, count = cache(logging.getLogger(__name__).warning), self.on_log_failure

        def failed(cause: str) -> None:
            warn(f"the run is not logged: {cause}")
            count()

        log = RunLog(self.folder.logs, self.command, self.sources, self.folder.catalogue().model, failed)
        weakref.finalize(self, log.close)
        return log

    def model(self) -> Model:
        with self.view.latest() as state:
            return state.model

    def info(self) -> GalleryInfo:
        return self.folder.info()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "log" in vars(self):
            self.log.close()

    def __getstate__(self) -> dict[str, Any]:
        """In a worker process it has that process's view, and does its work there."""
        return vars(OpenGallery(self.path, holders=self.holders)) | {"view": self.view, "on_log_failure": None}
