"""Cells of manifests and shards."""

import math
from pathlib import PurePath


def text(value: object) -> str:
    """A column of whole numbers with gaps comes from pandas as floats and NaNs."""
    if isinstance(value, float) and (value.is_integer() or math.isnan(value)):
        return "" if math.isnan(value) else str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    return "" if value is None else str(value).strip()


def number(value: object) -> float:
    """NaN if it is none."""
    try:
        return float(text(value).replace(",", "."))
    except ValueError:
        return math.nan


def printable(path: PurePath | str) -> str:
    """File names need not be Unicode; what is stored and shown must be."""
    return str(path).encode(errors="backslashreplace").decode()
