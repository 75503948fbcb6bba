"""Taking people's ids out of the logs."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ridgeline.logs import table_files
from ridgeline.logs.writing import Row

ERASED = "[erased]"
# For each table: the column that holds a subject's id, and the text that may have one in it, as a file's name does.
_COLUMNS = {
    "runs": (None, "source"),
    "rejections": ("subject", "source"),
    "inconsistencies": ("subject", None),
    "searches": ("best_subject", "probe"),
}
_WORD = "[^0-9A-Za-z]"  # what lies between words
_SPECIAL = re.compile(r"[][\\.^$*+?(){}|]")  # Arrow's regular expressions refuse some of what re.escape gives.


def scrub(folder: Path, ids: Collection[str]) -> Counter[str]:
    """Drop these subjects' rejections and inconsistencies, and blank them elsewhere. Counts each one's rows."""
    counts = Counter[str]()
    for name in (each for each in _COLUMNS if ids and (folder / each).is_dir()):
        table_files.rewrite(folder / name, partial(_scrubbed, name, ids, counts))
    return counts


def ids_in(folder: Path) -> Iterator[str]:
    """The ids that the logs have in columns of their own."""
    for name, column in (("rejections", "subject"), ("inconsistencies", "subject"), ("searches", "best_subject")):
        with suppress(FileNotFoundError), table_files.listed(folder / name) as (sound, _):
            for path in sound:
                yield from pq.read_table(path, columns=[column])[column].drop_null().unique().to_pylist()


def _scrubbed(name: str, ids: Collection[str], counts: Counter[str], table: pa.Table) -> pa.Table | None:
    """The table without them, or None if it has none."""
    subject, text = _COLUMNS[name]
    any_id = "|".join(_SPECIAL.sub(r"\\\g<0>", each) for each in sorted(ids, key=len, reverse=True))
    suspect = [pc.is_in(table[subject], pa.array(sorted(ids)))] if subject else []
    suspect += [pc.match_substring_regex(table[text], f"(^|{_WORD})({any_id})({_WORD}|$)")] if text else []
    if not any(pc.any(each).as_py() for each in suspect):
        return None
    in_text, kept = re.compile(f"(?<![0-9A-Za-z])({any_id})(?![0-9A-Za-z])"), list[Row]()
    for row in table.to_pylist():
        own = row[subject] if subject and row[subject] in ids else None
        # Another subject's rejection is theirs, whatever its file is called.
        named = in_text.findall(row[text] or "") if text and not (name == "rejections" and row["subject"]) else []
        counts.update(filter(None, {own, *named}))
        if name in ("rejections", "inconsistencies"):
            kept += [] if own or named else [row]
        elif name == "runs":
            kept.append(row | {"source": in_text.sub(ERASED, row["source"] or "")})
        else:
            theirs = named or (own and row["status"] != "no_match")
            kept.append(row | ({"probe": ERASED} if theirs else {}) | ({"best_subject": ERASED} if own else {}))
    return pa.Table.from_pylist(kept, table.schema)
