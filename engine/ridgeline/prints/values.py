"""Users' values as text: cells of tables, names of files, and URLs."""

import math
import re
from pathlib import PurePath


def text(value: object) -> str:
    """A cell as text. A column of whole numbers with gaps comes from pandas as floats and NaNs."""
    if isinstance(value, float) and (value.is_integer() or math.isnan(value)):
        return "" if math.isnan(value) else str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    return "" if value is None else str(value).strip()


def number(value: object) -> float:
    """A cell as a number, or NaN if it is none."""
    try:
        return float(text(value).replace(",", "."))
    except ValueError:
        return math.nan


def printable(path: PurePath | str) -> str:
    """A path as valid Unicode, to be stored and shown. File names need not be."""
    return str(path).encode(errors="backslashreplace").decode()


def is_url(location: object) -> bool:
    return isinstance(location, str) and bool(re.match(r"[a-zA-Z][\w+]+://", location))


def without_secrets(location: PurePath | str) -> str:
    """A path, or a URL without its password and its options, fit to be shown and logged."""
    return re.sub(r"(?<=://)[^/:]*:[^?]*@|\?.*", "", str(location)) if is_url(location) else printable(location)
