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
        ("image", pa.large_binary()),
    ]
)
