"""Errors whose message is meant for the user."""

from signal import strsignal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ridgeline_schemas.registry import Refusal
    from ridgeline_schemas.results import Candidate


class RidgelineError(Exception):
    """The request cannot be carried out; the message says why."""


class BadPrintError(RidgelineError):
    """One print cannot be used. In a batch, it costs only its own row."""


class UnreadableError(BadPrintError):
    """The input is not an image that Ridgeline can decode."""


class UnusableError(BadPrintError):
    """The input was read, but holds no print that could be matched."""


class GalleryError(RidgelineError):
    """A gallery is missing, damaged, or cannot take the request."""


class NotFoundError(RidgelineError):
    """The gallery has no such thing."""


class NotEnrolledError(NotFoundError):
    """The gallery has no such subject or print. Its arguments are the subject, and perhaps the print's id."""

    def __str__(self) -> str:
        subject, *print_id = self.args
        return f"the subject {subject!r} " + (f"has no print {print_id[0]!r}" if print_id else "is not enrolled")


class ConflictError(RidgelineError):
    """The request goes against what the gallery holds, and nothing was changed."""


class RefusedError(ConflictError):
    """An enrolment's check has objected. Its argument is the Refusal."""

    @property
    def refusal(self) -> Refusal:
        return self.args[0]

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The other subjects who have these fingers."""
        return self.refusal.candidates

    def __str__(self) -> str:
        return self.refusal.detail


class WorkerError(RidgelineError):
    """Another process, which was doing part of the work, died or could not be reached."""


class CrashError(WorkerError):
    """A child process died. Its arguments are the child's name and its return code."""

    @property
    def signal(self) -> int:
        """The one that ended it, or 0 if it exited."""
        return max(-self.args[1], 0)

    def __str__(self) -> str:
        return f"{self.args[0]} died: {strsignal(self.signal) if self.signal else f'exit status {self.args[1]}'}"
