"""Enrolments that have been announced, and not yet committed or given up.

An enrolment announces its templates before it searches, and learns of all that were announced earlier. So of any two,
the later one either finds the other in the gallery or is told of it here, and no lock is held during a search.
"""

import pickle
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ridgeline.errors import WorkerError
from ridgeline.gallery.folder import INCOMING_LOCK, GalleryFolder, is_abandoned
from ridgeline.prints.template import Template

ARRIVAL_FILE = "arrival"
PATIENCE_SECONDS, LOOK_SECONDS = 300, 0.005


class Arrival(NamedTuple):
    workspace: Path  # which lasts until the enrolment has ended
    subject: str
    model: str
    templates: list[Template]


def announce(gallery: GalleryFolder, own: Arrival) -> list[Arrival]:
    """Returns the earlier arrivals. Any other enrolment that came before has ended by then."""
    written = own.workspace / f"{ARRIVAL_FILE}.partial"
    written.write_bytes(pickle.dumps(own[1:]))
    with gallery.lock(INCOMING_LOCK):
        others = [each for each in gallery.incoming.iterdir() if (each / ARRIVAL_FILE).exists()]
        written.rename(own.workspace / ARRIVAL_FILE)
    earlier = []
    for workspace in (each for each in others if not is_abandoned(each)):
        with suppress(FileNotFoundError):
            earlier.append(Arrival(workspace, *pickle.loads((workspace / ARRIVAL_FILE).read_bytes())))
    return earlier


def wait_for(workspaces: list[Path]) -> None:
    """Wait until these enrolments have ended. Each waits only for earlier ones, so they cannot deadlock."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not all(map(is_abandoned, workspaces)):
        if time.monotonic() > deadline:
            raise WorkerError("another enrolment of the same subject or fingers does not end; try again")
        time.sleep(LOOK_SECONDS)
