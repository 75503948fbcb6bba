"""Copying some prints of several segments into one new segment, without extracting or quantising anything again."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeline.gallery.segment import Segment
from ridgeline.gallery.segment_writer import FinishedSegment, SegmentWriter
from ridgeline.runtime.parallel import ReportProgress, no_progress
from ridgeline_schemas.gallery import RECORDS
from ridgeline_schemas.patterns import PATTERNS

FEW_IMAGES = 200  # Smaller files of images are copied together.


def copy_rows(
    chosen: Mapping[Segment, np.ndarray], workspace: Path, advance: ReportProgress = no_progress
) -> FinishedSegment:
    """`chosen` has a bool for each row of each segment."""
    writer, new_rows = SegmentWriter(workspace), {}
    for source, kept in chosen.items():
        if not kept.any():
            continue
        new_rows[source] = np.where(kept, writer.rows + np.cumsum(kept) - 1, -1)
        writer.add_records(_move_images(source, kept, writer))
        start = 0
        for batch in source.template_batches():
            own, start = kept[start : start + len(batch)], start + len(batch)
            writer.add_templates(pa.table(batch if own.all() else batch.filter(own)))
            advance(int(own.sum()))
    for number, pattern in enumerate(PATTERNS):
        sources = (each for each in new_rows if number in each.filed_under[chosen[each]])
        if parts := [each.open_index(pattern).entries(new_rows[each]) for each in sources]:
            writer.add_index(pattern, parts)
    return writer.finish()


def _move_images(source: Segment, kept: np.ndarray, writer: SegmentWriter) -> pa.Table:
    """Link or copy the kept rows' images into the writer's. Returns their records, with their new places."""
    records, checksums = source.records(), source.checksums()
    files = pc.dictionary_encode(source.column("image_file"))
    file_of, names = files.indices.fill_null(-1).to_numpy(), files.dictionary.to_pylist()
    spoilt = set(np.unique(file_of[~kept]).tolist())
    counts = np.bincount(file_of[file_of >= 0], minlength=len(names))
    copied = [number for number in range(len(names)) if number in spoilt or counts[number] < FEW_IMAGES]
    for number in set(range(len(names))) - set(copied):
        writer.link_images(source.folder / names[number], checksums[names[number]])
    moved = np.isin(file_of, copied) & kept
    rows, places, stored_at = moved.nonzero()[0].tolist(), [], dict[bytes, tuple[str, int]]()
    for row, image in zip(rows, source.images(rows), strict=True):
        if (capture := source.value("capture_id", row)) not in stored_at:
            stored_at[capture] = writer.add_image(capture, image)
        places.append(stored_at[capture])
    for name, values in zip(("image_file", "image_row"), zip(*places, strict=True), strict=False):
        column = pc.replace_with_mask(source.column(name), moved, pa.array(values, RECORDS.field(name).type))
        records = records.set_column(RECORDS.get_field_index(name), name, column)
    return records if kept.all() else records.filter(kept)
