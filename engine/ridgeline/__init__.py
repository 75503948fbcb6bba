"""Ridgeline: whose finger is this?

>>> gallery = ridgeline.Gallery("people")
>>> gallery.enrol("0001", "first.png")
>>> gallery.identify("second.png").subject
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ridgeline.errors import GalleryError, RefusedError, RidgelineError, UnreadableError, UnusableError
from ridgeline.runtime import offline
from ridgeline_schemas.requests import SearchOptions

if TYPE_CHECKING:
    from ridgeline.api import Gallery, classify, verify

offline.apply()

__all__ = [
    "Gallery",
    "GalleryError",
    "RefusedError",
    "RidgelineError",
    "SearchOptions",
    "UnreadableError",
    "UnusableError",
    "classify",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that `ridgeline --help` does not wait for the numeric libraries."""
    if name not in __all__:
        raise AttributeError(f"module 'ridgeline' has no attribute {name!r}")
    return getattr(import_module("ridgeline.api"), name)


def __dir__() -> list[str]:
    return __all__
