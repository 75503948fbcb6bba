"""Everything that Ridgeline can be asked to do. The command line, Python and HTTP only translate to these functions.

An operation takes an OpenGallery, cleans its own ids, writes its own logs, and returns a typed result. Modules and the
model's libraries are imported on first use, so a process waits only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ridgeline.operations import (
        accounting,
        comparing,
        correcting,
        deciding,
        deduplicating,
        encounters,
        enrolling,
        erasing,
        exporting,
        listing,
        migrating,
        searching,
        subjects,
        upkeep,
    )

__all__ = [
    "accounting",
    "comparing",
    "correcting",
    "deciding",
    "deduplicating",
    "encounters",
    "enrolling",
    "erasing",
    "exporting",
    "listing",
    "migrating",
    "searching",
    "subjects",
    "upkeep",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
