"""Parquet shards of prints, as `pack` and `generate` write them. Readers need only `image` and `subject`."""

import pyarrow as pa

SHARD = pa.schema(
    [
        ("subject", pa.string()),
        ("finger", pa.uint8()),
        ("impression", pa.int32()),
        ("encounter", pa.string()),
        ("dpi", pa.float64()),
        ("pattern", pa.string()),
        ("named_from", pa.string()),
        ("as_enrolled", pa.string()),  # only from an export: JSON of its source, date, attributes and corrections
        ("image", pa.large_binary()),
    ]
)
