"""The time of the commands, Python calls and HTTP routes, on small and large inputs."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline import Gallery
from ridgeline.logs.writing import Row
from ridgeline_bench import processes
from ridgeline_bench.timings import calls, commands, osia, routes
from ridgeline_bench.timings.clock import Clock
from ridgeline_bench.timings.samples import Samples

ON_A_GALLERY = {
    "command": commands.on_gallery,
    "Python": calls.on_gallery,
    "HTTP": routes.on_gallery,
    "OSIA": osia.on_gallery,
}
ON_FILES = {"command": commands.on_files, "Python": calls.on_files}


def on_files(folder: Path, data: Path) -> Iterator[Row]:
    """What takes its time from the files that it is given."""
    with TemporaryDirectory(dir=folder) as scratch:
        samples = Samples(Path(scratch), data)
        for interface, run in ON_FILES.items():
            run(clock := Clock(), samples)
            yield from (row | {"interface": interface} for row in clock.rows())


def on_galleries(galleries: Sequence[Path], data: Path) -> Iterator[Row]:
    """What might take longer in a larger gallery. Each interface gets a copy of its own."""
    with TemporaryDirectory(dir=galleries[0].parent) as scratch:
        samples = Samples(Path(scratch), data)
        for gallery in galleries:
            prints = Gallery(gallery).info().prints
            for interface, run in ON_A_GALLERY.items():
                run(clock := Clock(), samples, processes.clone(gallery, Path(scratch) / "gallery"))
                yield from (row | {"interface": interface, "prints": prints} for row in clock.rows())
