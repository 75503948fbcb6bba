"""A capture: one image as a user gave it, of one finger or of several."""

import hashlib
import stat
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import cycle
from pathlib import Path

from ridgeline.errors import BadPrintError, RidgelineError, UnreadableError, UnusableError
from ridgeline.inputs.decoders import LEAST_DPI, MOST_DPI
from ridgeline.prints.hands import SlapHints
from ridgeline.prints.positions import parse_finger
from ridgeline.prints.values import number, printable, text
from ridgeline_schemas.patterns import Pattern
from ridgeline_schemas.results import Rejection, Status

MOST_BYTES = 256 << 20
LONGEST_SUBJECT = 256  # characters


@dataclass(frozen=True)
class Capture:
    source: str  # where it came from, for messages
    image: Path | bytes
    subject: str
    finger: int = 0  # its position as stated: unknown, one finger, or a slap
    dpi: float | None = None  # as stated by the user
    pattern: Pattern | None = None
    impression: int | None = None
    named_from: str | None = None  # the file's folder, if the subject is just the file's name
    fault: BadPrintError | None = None  # what is wrong with its row or record
    container_dpi: float | None = None  # as stated by its record in an exchange file
    hints: SlapHints | None = None  # likewise
    encounter: str | None = None  # the same for a subject's captures that were taken together
    attributes: dict[str, str] = field(default_factory=dict)
    enrolled_at: datetime | None = None  # if it comes from a gallery, or from the export of one
    record: int | None = None  # in an export: which of an exchange file's records it is, from 0
    active: bool = True  # whether its encounter is searched
    document: bool = False  # whether it is no image, but its encounter's other data, which is kept and not read

    @property
    def person(self) -> str:
        """A name for its subject in a labelled set. Files that only share a name are of different people."""
        folder = f"{self.named_from}/" if self.named_from else ""
        return f"{folder}{composed(self.subject) or self.source}"

    @property
    def finger_name(self) -> str:
        """A name for its finger, the same for all impressions of that finger in a labelled set."""
        return f"{self.person}/{self.finger}"

    def read(self) -> bytes:
        if self.fault:
            raise type(self.fault)(*self.fault.args)
        if isinstance(self.image, bytes):
            _require_small(len(self.image))
            return self.image
        try:
            found = self.image.stat()
            if not stat.S_ISREG(found.st_mode):
                raise UnreadableError(f"{printable(self.image)} is not an ordinary file")
            _require_small(found.st_size)
            return self.image.read_bytes()
        except (OSError, ValueError) as error:
            raise UnreadableError(f"cannot read {printable(self.image)}: {getattr(error, 'strerror', error)}") from None


def with_positions(rows: list[Capture], fingers: Sequence[str] | None) -> list[Capture]:
    """The rows with these stated positions: one for all of them, one for each, or none."""
    if not (positions := list(map(parse_finger, fingers or ()))):
        return rows
    if len(positions) not in (1, len(rows)):
        raise RidgelineError(f"there are {len(positions)} fingers for {len(rows)} images; give one, or one for each")
    return [replace(row, finger=position) for row, position in zip(rows, cycle(positions))]


def rejection(given: Capture, error: BadPrintError) -> Rejection:
    status = Status.UNUSABLE if isinstance(error, UnusableError) else Status.UNREADABLE
    return Rejection(given.source, given.subject[: LONGEST_SUBJECT + 1], status, str(error))


def error_of(refused: Rejection) -> BadPrintError:
    kind = UnusableError if refused.status is Status.UNUSABLE else UnreadableError
    return kind(f"{refused.source}: {refused.reason}")


def parse_subject(subject: object) -> str:
    if not isinstance(subject, str) or not subject.strip() or printable(subject) != subject:
        raise RidgelineError(f"the subject must be text that is not empty, not {subject!r}")
    return subject.strip()


def composed(subject: str) -> str:
    """An id in the one Unicode form that new ids are stored in. A Mac's file names, for one, use another."""
    return unicodedata.normalize("NFC", subject)


def encounter_of(contents: Iterable[bytes]) -> str:
    """An id for the encounter that gave these files, which is the same whenever they are sent again."""
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(each).digest() for each in contents))).hexdigest()[:12]


def parse_encounter(value: object) -> str | None:
    if len(text(value)) > LONGEST_SUBJECT:
        raise RidgelineError(f"the encounter has over {LONGEST_SUBJECT} characters")
    return composed(printable(text(value))) or None


def parse_dpi(value: object) -> float | None:
    if not text(value):
        return None
    if not LEAST_DPI <= number(value) <= MOST_DPI:
        raise RidgelineError(f"dpi {value!r} is not a number from {LEAST_DPI} to {MOST_DPI}")
    return number(value)


def _require_small(size: int) -> None:
    if size > MOST_BYTES:
        raise UnreadableError(f"the file is larger than {MOST_BYTES >> 20} MB")
