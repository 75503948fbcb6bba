"""Writing generated prints as a labelled set."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ridgeline.generator.population import generate
from ridgeline.inputs.images import encode
from ridgeline.inputs.labels import COLUMNS
from ridgeline.inputs.prints import PrintInput
from ridgeline.inputs.shards import write_shard
from ridgeline.prints.geometry import DPI


@dataclass(frozen=True)
class PrintSet:
    """Which prints to make."""

    seed: int
    subjects: range
    fingers: int
    impressions: range

    def __len__(self) -> int:
        return len(self.subjects) * self.fingers * len(self.impressions)

    def prints(self) -> Iterable[PrintInput]:
        for made in generate(self.seed, self.subjects, self.fingers, self.impressions):
            name = f"{made.subject}_{made.finger:02d}_{made.impression}.png"
            yield PrintInput(name, encode(made.image), made.subject, made.finger, DPI, made.pattern, made.impression)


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
