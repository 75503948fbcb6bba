"""The prints that calls are timed with. But for two of NIST's files, they are generated from a seed of their own."""

import secrets
from pathlib import Path

from ridgeline.generator.output import PrintSet
from ridgeline.model.files import Model
from ridgeline.operations.exporting import templates_of
from ridgeline.runtime.parallel import batches
from ridgeline_bench.timings.clock import MOST_ROUNDS

SEED = 2027


class Samples:
    def __init__(self, scratch: Path, data: Path) -> None:
        self.scratch, people, first = scratch, range(MOST_ROUNDS), range(1, 2)
        stranger = list(PrintSet(SEED + 1, range(1), 10, first).prints())
        [(template, _)] = templates_of(Model.find(), stranger[0])
        self.ten = [each.read() for each in stranger]
        # For each round: a person's three slaps, and two impressions of another's finger.
        self.kits = list(batches((e.read() for e in PrintSet(SEED + 2, people, 10, first, slaps=True).prints()), 3))
        self.pairs = list(batches((each.read() for each in PrintSet(SEED + 3, people, 1, range(1, 3)).prints()), 2))
        self.probes = {
            "1 print": self.ten[:1],
            "1 minutiae template": [template.read()],
            "1000 dpi rolled print": [(data / "formats" / "card0003_07.bmp").read_bytes()],
            "10 fingers": self.ten,
            "3 slaps": [each.read() for each in PrintSet(SEED + 4, range(1), 10, first, slaps=True).prints()],
            "ten-print card": [(data / "formats" / "type-4-tpcard.an2").read_bytes()],
        }

    def new_path(self) -> Path:
        return self.scratch / f"sample_{secrets.token_hex(8)}"

    def files(self, images: list[bytes]) -> list[Path]:
        paths = [self.new_path() for _ in images]
        for path, image in zip(paths, images, strict=True):
            path.write_bytes(image)
        return paths
