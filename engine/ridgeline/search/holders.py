"""Where a search's steps run."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ridgeline.gallery.view import GalleryState

type Step[Item] = Callable[["GalleryState", str], Item]
"""Work on one partition, which is named. It and its result can be pickled."""


class Holders:
    """This process holds every partition. A cluster has a subclass that asks its nodes."""

    def ask[Item](self, state: GalleryState, step: Step[Item], partitions: Iterable[str], /) -> list[Item]:
        """Take a step in each of these partitions, in any order."""
        return [step(state, name) for name in partitions]
