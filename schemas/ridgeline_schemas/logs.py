"""The tables that DuckDB reads. They hold ids, scores and timings, never images or templates."""

import pyarrow as pa

STAGES = ("decode", "extract", "index", "rerank", "decide")

_TEXT, _REAL, _WHOLE = pa.string(), pa.float64(), pa.int64()
_RUN = ("run", _TEXT)

TABLES = {
    "runs": pa.schema(
        [
            _RUN,
            ("started", pa.timestamp("s", "UTC")),
            ("command", _TEXT),
            ("source", _TEXT),
            ("model", _TEXT),
            ("seconds", _REAL),
        ]
    ),
    "ingests": pa.schema([_RUN, ("enrolled", _WHOLE), ("already_enrolled", _WHOLE), ("rejected", _WHOLE)]),
    "rejections": pa.schema([_RUN, ("source", _TEXT), ("subject", _TEXT), ("status", _TEXT), ("reason", _TEXT)]),
    "inconsistencies": pa.schema([_RUN, ("subject", _TEXT), ("kind", _TEXT), ("reason", _TEXT)]),
    "searches": pa.schema(
        [
            _RUN,
            ("searched_at", pa.timestamp("ms", "UTC")),
            ("probe", _TEXT),
            ("status", _TEXT),
            ("threshold", _REAL),
            ("best_subject", _TEXT),
            ("best_score", _REAL),
            ("share_searched", _REAL),
            ("codes_scanned", _WHOLE),
            *((f"{stage}_ms", _REAL) for stage in STAGES),
            # Only an evaluation knows these.
            ("finger", _TEXT),
            ("mate_rank", _WHOLE),
            ("mate_score", _REAL),
            ("stranger_score", _REAL),  # the best score of any other finger, in all classes
            ("mated", pa.bool_()),  # false if the probe's finger or person was not among those to be enrolled
        ]
    ),
    "prints": pa.schema(
        [
            _RUN,
            ("print", _WHOLE),
            ("source", _TEXT),
            ("finger", _TEXT),
            ("true_pattern", _TEXT),
            ("pattern", _TEXT),
            ("quality", _WHOLE),
        ]
    ),
    # A pair with a refused print has the score -1.
    "comparisons": pa.schema([_RUN, ("probe", _WHOLE), ("enrolled", _WHOLE), ("mated", pa.bool_()), ("score", _REAL)]),
}
