"""Copying segments' live prints into one new segment, without extracting or quantising anything again."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ridgeline.gallery.segment import Segment
from ridgeline.gallery.segment_writer import FinishedSegment, SegmentWriter
from ridgeline.index import filing
from ridgeline.index.class_index import IndexDraft
from ridgeline.runtime.parallel import ReportProgress
from ridgeline_schemas.gallery import RECORDS
from ridgeline_schemas.patterns import PATTERNS

FEW_IMAGES = 200  # Smaller files of images are copied together.


def copy_live(sources: list[Segment], workspace: Path, advance: ReportProgress) -> FinishedSegment:
    writer, new_rows = SegmentWriter(workspace), []
    for source in sources:
        new_rows.append(np.where(source.live, writer.records.rows + np.cumsum(source.live) - 1, -1))
        if not source.live.any():
            continue
        writer.records.add(_move_images(source, writer))
        start = 0
        for batch in source.template_batches():
            live, start = source.live[start : start + len(batch)], start + len(batch)
            writer.templates.add(pa.table(batch if live.all() else batch.filter(live)))
            advance(int(live.sum()))
    by_digit = sum(int(np.count_nonzero(each.fingers[each.live])) for each in sources) >= filing.BY_DIGIT_FROM
    for number, pattern in enumerate(PATTERNS):
        index = None
        for source, rows in zip(sources, new_rows, strict=True):
            if source.class_counts[number]:
                stored = source.open_index(pattern)
                index = index or IndexDraft(stored.code_bytes, stored.lists, by_digit)
                index.add(*stored.entries(rows))
        if index:
            writer.add_index(pattern, index)
    return writer.finish(by_digit)


def _move_images(source: Segment, writer: SegmentWriter) -> pa.Table:
    """Link or copy a segment's live images into the writer's. Returns its live records, with their new places."""
    records, checksums = source.records().cast(RECORDS), source.checksums()
    files = pc.dictionary_encode(records["image_file"].combine_chunks())
    file_of, names = files.indices.fill_null(-1).to_numpy(), files.dictionary.to_pylist()
    spoilt = set(file_of[~source.live].tolist())
    counts = np.bincount(file_of[file_of >= 0], minlength=len(names))
    copied = [number for number in range(len(names)) if number in spoilt or counts[number] < FEW_IMAGES]
    for number in set(range(len(names))) - set(copied):
        writer.link_images(source.folder / names[number], checksums[names[number]])
    moved = np.isin(file_of, copied) & source.live
    places, stored_at = [], dict[bytes, tuple[str, int]]()
    for row in moved.nonzero()[0]:
        if (capture := source.value("capture_id", row)) not in stored_at:
            stored_at[capture] = writer.add_image(capture, source.image(row) or b"")
        places.append(stored_at[capture])
    for name, values in zip(("image_file", "image_row"), zip(*places, strict=True), strict=False):
        column = records[name].combine_chunks()
        column = pc.replace_with_mask(column, moved, pa.array(values, column.type))
        records = records.set_column(RECORDS.get_field_index(name), name, column)
    return records.filter(source.live)
