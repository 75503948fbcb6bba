"""Results as JSON, the same from the command line and over HTTP."""

import json
from dataclasses import is_dataclass
from datetime import datetime


def to_json(result: object) -> str:
    return json.dumps(result, default=_plain)


def _plain(value: object) -> object:
    if is_dataclass(value):
        return vars(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)
