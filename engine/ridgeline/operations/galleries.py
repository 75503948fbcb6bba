"""The gallery that an operation works on, with its caller's way of running work."""

import errno
import logging
import os
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ridgeline.errors import RidgelineError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.ledger import recording
from ridgeline.ledger.entries import Actor, Entry
from ridgeline.model.files import Model
from ridgeline.prints.values import printable
from ridgeline.runtime.parallel import Runner
from ridgeline.search.holders import Holders
from ridgeline_schemas.registry import Action
from ridgeline_schemas.results import GalleryInfo

if TYPE_CHECKING:
    from ridgeline.gallery.view import GalleryView
    from ridgeline.logs.writing import RunLog
    from ridgeline.model.loaded import LoadedModel

LONGEST_REASON = 2000  # characters


def load(model: Model) -> LoadedModel:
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
    on_log_failure: Callable[[], None] | None = None
    actor: Actor = field(default_factory=Actor)
    audited: bool = True  # whether what it reads goes into the audit

    def __post_init__(self) -> None:
        weakref.finalize(self, recording.seal_waiting, self.folder.ledger)

    def on_behalf_of(self, actor: Actor) -> Self:
        """The same open gallery, with another's name in the audit."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), actor=actor, view=self.view, log=self.log, _unlogged=self._unlogged)
        return other

    def entry(self, action: Action, subjects: Iterable[str] = (), reason: str | None = None, **detail: Any) -> Entry:
        """An entry for the audit. Its `detail` is never erased, so that must name nobody."""
        if reason and len(reason) > LONGEST_REASON:
            raise RidgelineError(f"the reason has over {LONGEST_REASON} characters")
        return Entry(self.actor, action, tuple(subjects), detail, printable(reason or "").strip() or None)

    def record(self, action: Action, subjects: Iterable[str] = (), **detail: Any) -> None:
        """Put something that changes nothing into the audit. Do so while reading, so that an erasure waits for it."""
        try:
            if self.audited:
                recording.spool(self.folder.ledger, self.entry(action, subjects, **detail))
        except OSError as error:
            self._unlogged(os.strerror(error.errno or errno.EIO))

    @cached_property
    def folder(self) -> GalleryFolder:
        return GalleryFolder(self.path.absolute())

    @cached_property
    def view(self) -> GalleryView:
        from ridgeline.gallery.view import GalleryView

        return GalleryView(self.folder)

    @cached_property
    def log(self) -> RunLog:
        from ridgeline.logs.writing import RunLog

        log = RunLog(self.folder.logs, self.command, self.sources, self.folder.catalogue().model, self._unlogged)
        weakref.finalize(self, log.close)
        return log

    def seal_audit(self) -> None:
        """Seal the entries that any process has recorded, unless another is doing so."""
        recording.seal_waiting(self.folder.ledger)

    def flush_log(self) -> None:
        if "log" in vars(self):
            self.log.flush()

    @cached_property
    def _unlogged(self) -> Callable[[str], None]:
        """A log that cannot be written, as on a read-only disk, stops no search, and each cause is told once."""
        warn, count = cache(logging.getLogger(__name__).warning), self.on_log_failure

        def failed(cause: str) -> None:
            warn(f"the run is not logged: {cause}")
            if count:
                count()

        return failed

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
        self.seal_audit()

    def __getstate__(self) -> dict[str, Any]:
        """In a worker process it has that process's view, and does its work there."""
        own = {name: getattr(self, name) for name in ("path", "holders", "actor", "audited", "view")}
        return own | {"runner": Runner()}
