"""How commands run their work: on the workers that the user asks for, with progress on standard error."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ridgeline.runtime.parallel import Pool, ReportProgress, Runner
from ridgeline_workers.cli.output import note
from ridgeline_workers.service.settings import Settings

if TYPE_CHECKING:
    from ridgeline.operations.galleries import OpenGallery

BAR_SECONDS, LINE_SECONDS = 0.2, 10


@dataclass(frozen=True)
class CommandRunner(Runner):
    workers: int | None = None  # None leaves it to the job's size
    ray_address: str | None = None
    may_use_ray: bool = True

    def pool(self, prints: int) -> AbstractContextManager[Pool]:
        from ridgeline_workers import cluster

        if self.may_use_ray:
            return cluster.workers(self.workers, prints, self.ray_address)
        return cluster.processes(self.workers, prints)

    @contextmanager
    def holders(self, gallery: OpenGallery) -> Iterator[Callable[[], object]]:
        """On a cluster, servers hold the partitions for as long as the job runs."""
        if not self.ray_address:
            yield lambda: gallery.holders
            return
        from ridgeline_workers.partition_servers.supervisor import Supervisor

        replicas = Settings.replicas if gallery.folder.catalogue().partitions else sys.maxsize  # so that no node idles
        (servers := Supervisor(gallery.folder, self.ray_address, replicas)).start()
        yield servers.latest_holders

    @contextmanager
    def progress(self, total: int | None, name: str) -> Iterator[ReportProgress]:
        """A terminal gets a bar, and a file a whole line now and then."""
        from tqdm import tqdm

        interval, stream = (BAR_SECONDS, sys.stderr) if sys.stderr.isatty() else (LINE_SECONDS, _Lines())
        timing = {"delay": max(interval, 1), "mininterval": interval}
        with tqdm(total=total, desc=name, unit="", leave=False, file=stream, **timing) as bar:
            yield bar.update


class _Lines(io.TextIOBase):
    """Turns each state of a bar, which is drawn over the last, into a line of standard error."""

    def write(self, text: str) -> int:
        if text.strip():
            note(text.strip())
        return len(text)
