"""Writing generated prints as a labelled set."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from ridgeline.generator.population import generate, generate_slaps, subject_name
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import encode
from ridgeline.inputs.shards import write_shard
from ridgeline.prints.geometry import DPI
from ridgeline.prints.positions import SLAPS
from ridgeline_schemas.patterns import Pattern

COLUMNS = ("path", "subject", "finger", "dpi", "pattern", "impression")


@dataclass(frozen=True)
class PrintSet:
    """Which prints to make."""

    seed: int
    subjects: range
    fingers: int
    impressions: range
    slaps: bool = False  # three images of all ten fingers, in place of one of each finger

    def __len__(self) -> int:
        return len(self.subjects) * (len(SLAPS) if self.slaps else self.fingers) * len(self.impressions)

    def prints(self) -> Iterable[Capture]:
        if self.slaps:
            for subject, impression in product(self.subjects, self.impressions):
                for position, slap in generate_slaps(self.seed, subject, impression).items():
                    yield _capture(subject_name(self.seed, subject), position, impression, None, slap.image)
        else:
            for made in generate(self.seed, self.subjects, self.fingers, self.impressions):
                yield _capture(made.subject, made.finger, made.impression, made.pattern, made.image)


def _capture(subject: str, position: int, impression: int, pattern: Pattern | None, image: np.ndarray) -> Capture:
    return Capture(
        f"{subject}_{position:02d}_{impression}.png", encode(image), subject, position, DPI, pattern, impression
    )


def write_parquet(folder: Path, order: PrintSet) -> list[dict[str, object]]:
    write_shard(folder / f"prints-{order.subjects.start:07d}.parquet", order.prints())
    return []


def write_images(folder: Path, order: PrintSet) -> list[dict[str, object]]:
    """Write the prints as PNG files, and return their manifest rows."""
    (folder / "images").mkdir(exist_ok=True)
    rows = []
    for each in order.prints():
        (folder / "images" / each.source).write_bytes(each.read())
        rows.append({name: getattr(each, name, f"images/{each.source}") for name in COLUMNS})
    return rows


def write_manifest(path: Path, rows: Iterable[dict[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)
