"""What a gallery holds of one subject."""

import numpy as np

from ridgeline.errors import NotEnrolledError
from ridgeline.gallery.snapshot import Snapshot, Stored
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.results import EnrolledPrint


def prints_of(snapshot: Snapshot, subject: str) -> list[Stored]:
    """By position, then by age, wherever they are stored."""
    subject = snapshot.stored_ids([subject])[subject]
    found = snapshot.prints_of([subject])[subject]
    return sorted(found, key=lambda each: (each.value("finger"), each.value("enrolled_at"), each.tie_breaker()))


def enrolled(snapshot: Snapshot, subject: str) -> list[Stored]:
    if found := prints_of(snapshot, subject):
        return found
    raise NotEnrolledError(subject)


def describe(stored: Stored) -> EnrolledPrint:
    fields = {name: stored.value(name) for name in ("finger", "source", "quality", "dpi", "dpi_from", "enrolled_at")}
    pattern = PATTERNS[np.argmax(stored.value("probabilities"))]
    return EnrolledPrint(print_id=stored.value("print_id").hex(), pattern=pattern, **fields)
