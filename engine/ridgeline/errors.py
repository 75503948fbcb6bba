"""Errors whose message is meant for the user."""


class RidgelineError(Exception):
    """The request cannot be carried out; the message says why."""


class UnreadableError(RidgelineError):
    """The input is not an image that Ridgeline can decode."""


class UnusableError(RidgelineError):
    """The image decoded, but holds no print that could be matched."""


class GalleryError(RidgelineError):
    """A gallery is missing, damaged, or cannot take the request."""
