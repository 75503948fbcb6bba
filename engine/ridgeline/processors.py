"""How many processors there are to work on."""

import os


def available_processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pin(cores: int | None) -> None:
    """Keep this process, and those that it starts, to so many. Only Linux can."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0), reverse=True)[:cores])
