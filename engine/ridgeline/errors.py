"""Errors whose message is meant for the user."""

from signal import strsignal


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


class NotEnrolledError(RidgelineError):
    """The gallery has no such subject or print. Its arguments are the subject, and perhaps the print's id."""

    def __str__(self) -> str:
        subject, *print_id = self.args
        return f"the subject {subject!r} " + (f"has no print {print_id[0]!r}" if print_id else "is not enrolled")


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
