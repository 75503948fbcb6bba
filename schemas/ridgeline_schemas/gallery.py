"""The gallery on disk. docs/gallery.md describes the layout."""

import pyarrow as pa

from ridgeline_schemas.patterns import PATTERNS

RECORDS = pa.schema(
    [
        ("print_id", pa.binary(16)),  # hash of subject, finger and image bytes
        ("subject", pa.string()),
        ("subject_key", pa.uint64()),  # hash of the subject, for look-ups
        ("finger", pa.uint8()),
        ("named_from", pa.string()),  # the file's folder, if the subject is just the file's name
        ("source", pa.string()),
        ("dpi", pa.float64()),
        ("dpi_from", pa.string()),
        ("filed_under", pa.uint8()),  # index into PATTERNS: whose FAISS file has this print
        ("probabilities", pa.list_(pa.float32(), len(PATTERNS))),
        ("quality", pa.uint8()),
        ("anchors", pa.uint16()),
        ("image_file", pa.string()),  # null for filler
        ("image_row", pa.uint32()),
        ("enrolled_at", pa.timestamp("s", tz="UTC")),
    ]
)
IMAGES = pa.schema([("print_id", pa.binary(16)), ("image", pa.large_binary())])
TEMPLATES = pa.schema([("template", pa.large_binary()), ("crc32", pa.uint32())])
DELETIONS = pa.schema([("row", pa.uint32())])

# An entry's id in a FAISS file packs these, from the low bit up, so that a hit can vote with no further look-up.
ENTRY_BITS = {"direction": 8, "y": 10, "x": 10, "finger": 4, "row": 31}
ENTRY_PIXELS = 4  # a unit of x and y
