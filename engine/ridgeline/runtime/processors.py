"""How many processors there are to work on."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available_processors() -> int:
    """How many processors this process may run on, or how many a container's quota pays for if that is fewer."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *map(math.ceil, _quotas())])


def _quotas() -> Iterator[float]:
    """The CPU quotas of this process's control groups and those above them, in both of Linux's layouts."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            for level in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError, ValueError):  # It is hidden, or says "max".
                    words = " ".join((CGROUPS / controllers / level / name).read_text() for name in names).split()
                    if (quota := int(words[0]) / int(words[1])) > 0:
                        yield quota


def pin(cores: int | None) -> None:
    """Keep this process, and those that it starts, to so many cores. Only Linux can."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0), reverse=True)[:cores])
