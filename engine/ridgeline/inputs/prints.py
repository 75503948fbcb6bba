"""One print as a user gave it."""

import stat
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ridgeline.errors import BadPrintError, RidgelineError, UnreadableError, UnusableError
from ridgeline.inputs.decoders import LEAST_DPI, MOST_DPI
from ridgeline.prints.values import number, printable, text
from ridgeline_schemas.patterns import Pattern
from ridgeline_schemas.results import Rejection, Status

MOST_BYTES = 256 << 20
LONGEST_SUBJECT = 256  # characters


@dataclass(frozen=True)
class PrintInput:
    source: str  # where it came from, for messages
    image: Path | bytes
    subject: str
    finger: int = 0
    dpi: float | None = None  # as stated by the user
    pattern: Pattern | None = None
    impression: int | None = None
    named_from: str | None = None  # the file's folder, if the subject is just the file's name
    fault: BadPrintError | None = None  # what is wrong with its row or record
    container_dpi: float | None = None  # as stated by its record in an exchange file

    @property
    def finger_name(self) -> str:
        """A name for its finger, the same for all impressions of that finger in a labelled set."""
        folder = f"{self.named_from}/" if self.named_from else ""
        return f"{folder}{composed(self.subject) or self.source}/{self.finger}"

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


def rejection(given: PrintInput, error: BadPrintError) -> Rejection:
    status = Status.UNUSABLE if isinstance(error, UnusableError) else Status.UNREADABLE
    return Rejection(given.source, given.subject[: LONGEST_SUBJECT + 1], status, str(error))


def parse_subject(subject: object) -> str:
    if not isinstance(subject, str) or not subject.strip() or printable(subject) != subject:
        raise RidgelineError(f"the subject must be text that is not empty, not {subject!r}")
    return subject.strip()


def composed(subject: str) -> str:
    """An id in the one Unicode form that new ids are stored in. A Mac's file names, for one, use another."""
    return unicodedata.normalize("NFC", subject)


def parse_dpi(value: object) -> float | None:
    if not text(value):
        return None
    if not LEAST_DPI <= number(value) <= MOST_DPI:
        raise RidgelineError(f"dpi {value!r} is not a number from {LEAST_DPI} to {MOST_DPI}")
    return number(value)


def _require_small(size: int) -> None:
    if size > MOST_BYTES:
        raise UnreadableError(f"the file is larger than {MOST_BYTES >> 20} MB")
