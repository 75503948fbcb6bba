"""The gallery on disk. docs/gallery.md describes the layout."""

import pyarrow as pa

from ridgeline_schemas.patterns import PATTERNS

# Rows that are in no index, and that no search or count sees: a print of an inactive encounter, and the one row of a
# capture that is an encounter's document, in an active encounter or an inactive one.
DORMANT, DOCUMENT, DORMANT_DOCUMENT = 253, 254, 255

RECORDS = pa.schema(
    [
        ("print_id", pa.binary(16)),  # its capture's id or, if it was cut from a slap, a hash of that and its finger
        ("subject", pa.string()),
        ("subject_key", pa.uint64()),  # hash of the subject, for look-ups
        ("finger", pa.uint8()),
        ("named_from", pa.string()),  # the file's folder, if the subject is just the file's name
        ("source", pa.string()),
        ("dpi", pa.float64()),
        ("dpi_from", pa.string()),
        ("filed_under", pa.uint8()),  # index into PATTERNS: whose FAISS file has this print, or one of the above
        ("probabilities", pa.list_(pa.float32(), len(PATTERNS))),
        ("quality", pa.uint8()),
        ("anchors", pa.uint16()),
        ("image_file", pa.string()),  # null for filler
        ("image_row", pa.uint32()),
        ("enrolled_at", pa.timestamp("s", tz="UTC")),
        ("box", pa.list_(pa.uint32())),  # left, top, width and height in its capture; null if it is the whole image
        # The rest describe its capture, and are the same for all prints of one.
        ("capture_id", pa.binary(16)),  # hash of the subject, the stated position and the image's bytes
        ("version", pa.uint64()),  # changes when the capture is given again with another dpi or other attributes
        ("stated_finger", pa.uint8()),
        ("hints", pa.string()),  # JSON: the boxes and missing fingers in a slap's record
        ("encounter", pa.string()),  # null stands for the day of `enrolled_at`
        ("attributes", pa.map_(pa.string(), pa.string())),
    ]
)
# Two more columns of the same file, for look-ups: the subjects' keys in rising order, and the row of each.
SUBJECT_ORDER = pa.schema([("ordered_key", pa.uint64()), ("row_of_key", pa.uint32())])
IMAGES = pa.schema([("capture_id", pa.binary(16)), ("image", pa.large_binary())])
TEMPLATES = pa.schema([("template", pa.large_binary()), ("crc32", pa.uint32())])
DELETIONS = pa.schema([("row", pa.uint32())])

# An entry's id in a FAISS file packs these, from the low bit up, so that a hit can vote with no further look-up.
ENTRY_BITS = {"direction": 8, "y": 10, "x": 10, "finger": 4, "row": 31}
ENTRY_PIXELS = 4  # a unit of x and y
