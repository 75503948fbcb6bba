"""Whose finger a file or a row is: from its columns, from its name, and from the user's options."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from ridgeline.errors import RidgelineError, UnreadableError
from ridgeline.inputs import provenance
from ridgeline.inputs.captures import Capture, parse_dpi, parse_encounter
from ridgeline.prints.attributes import parse_attributes, parse_key
from ridgeline.prints.positions import names_a_finger, parse_finger
from ridgeline.prints.values import number, printable, text
from ridgeline_schemas.patterns import Pattern

COLUMNS = ("path", "subject", "finger", "dpi", "pattern", "impression", "encounter", provenance.COLUMN)
_ATTRIBUTE = "attribute "  # and its key: our name for a column that holds one

_IN_NAMES = {"subject", "finger", "dpi", "impression"}
_PATTERNS = dict(zip("atlrw", Pattern, strict=False)) | {each.value: each for each in Pattern}  # NIST's letters too


class Labeller:
    def __init__(
        self,
        dpi: float | None = None,
        name_pattern: str | None = None,
        columns: Mapping[str, str] | None = None,
        enrolling: bool = False,
        attributes: Sequence[str] = (),
    ) -> None:
        """`columns` gives the files' own names for Ridgeline's columns.

        Each of `attributes` is a column to keep, or KEY=VALUE for every row.
        If the prints are for `enrolling`, a file's name is not taken for its subject where that looks like a mistake.
        """
        self._dpi, self._name_pattern = parse_dpi(dpi), name_pattern
        self._names = _compile(name_pattern) if name_pattern else None
        self.checks_file_names = enrolling and not (self._names and "subject" in self._names.groupindex)
        self._columns = {_plain(ours): _plain(theirs) for ours, theirs in (columns or {}).items()}
        named = [each.partition("=") for each in ([attributes] if isinstance(attributes, str) else attributes)]
        self._attributes = parse_attributes({key: value for key, sign, value in named if sign})
        self._attribute_columns = {_ATTRIBUTE + parse_key(key): _plain(key) for key, sign, _ in named if not sign}
        if unknown := self._columns.keys() - {*COLUMNS, "image"}:
            raise RidgelineError(
                f"there is no column '{min(unknown)}' to rename; there are image, {', '.join(COLUMNS)}"
            )
        self._columns |= self._attribute_columns

    @property
    def attribute_keys(self) -> list[str]:
        return sorted({*self._attributes, *(each.removeprefix(_ATTRIBUTE) for each in self._attribute_columns)})

    def name_of(self, column: str) -> str:
        return self._columns.get(column, column)

    def find_columns(self, header: Iterable[str], wanted: Iterable[str]) -> dict[str, int]:
        """Where each of the wanted columns is, if it is there, and where each attribute's is."""
        names, wanted = list(map(_plain, header)), [*wanted, *self._attribute_columns]
        for column in wanted:
            if names.count(self.name_of(column)) > 1:
                raise RidgelineError(f"the column '{self.name_of(column)}' appears twice")
            if column in self._columns and self.name_of(column) not in names:
                raise RidgelineError(f"there is no '{self.name_of(column)}' column, only {', '.join(names)}")
        return {column: names.index(self.name_of(column)) for column in wanted if self.name_of(column) in names}

    def require_subject_column(self, table: str, header: Sequence[str], used: Mapping[str, int]) -> None:
        """Refuse a table without subjects if one of its other columns may hold them."""
        others = [name.strip() for place, name in enumerate(header) if name.strip() and place not in used.values()]
        if self.checks_file_names and "subject" not in used and others:
            raise RidgelineError(
                f"{table} has no 'subject' column, and columns that Ridgeline does not use: {', '.join(others)}. "
                f"Say which holds the subject, as in --column {shlex.quote(f'subject={others[0]}')}, or make each "
                "file's name its subject with --name-pattern '{subject}'"
            )

    def file(self, path: Path) -> Capture:
        if self._attribute_columns:
            raise RidgelineError(
                f"{printable(path)} is no table, so it has no column '{min(self._attribute_columns.values())}'; "
                "list it in a manifest, or give the attribute as KEY=VALUE"
            )
        return self.row(printable(path), path, {})

    def row(self, source: str, image: Path | bytes, row: dict[str, Any]) -> Capture:
        """Label one file or table row. A bad value makes a capture that is rejected when it is read."""
        path = image if isinstance(image, Path) else PurePosixPath(text(row.get("path")).replace("\\", "/"))
        try:
            if self._names:
                row = row | {key: value for key, value in self._in_name(path).items() if not text(row.get(key))}
            if "subject" not in row:
                folder = _resolved(path.parent.absolute()) if isinstance(path, Path) else path.parent
                row = row | {"subject": printable(path.stem), "named_from": printable(folder)}
            if not text(row["subject"]):
                raise RidgelineError("the subject is empty")
            impression = number(row.get("impression"))
            attributes = {name.removeprefix(_ATTRIBUTE): row[name] for name in self._attribute_columns}
            given = Capture(
                source,
                image,
                text(row["subject"]),
                parse_finger(row.get("finger")),
                parse_dpi(row.get("dpi")) or self._dpi,
                _parse_pattern(row.get("pattern")),
                int(impression) if 0 <= impression < 2**31 else None,
                row.get("named_from"),
                encounter=parse_encounter(row.get("encounter")),
                attributes=self._attributes | parse_attributes(attributes),
            )
            return provenance.restore(given, known) if (known := text(row.get(provenance.COLUMN))) else given
        except RidgelineError as error:
            return Capture(source, b"", text(row.get("subject")), fault=UnreadableError(str(error)))

    def _in_name(self, path: Path | PurePosixPath) -> dict[str, str]:
        assert self._names and self._name_pattern
        parts = self._name_pattern.replace("^/", "").count("/") + 1
        tail = PurePosixPath(*map(printable, path.parts[-parts:]))
        found = self._names.fullmatch(str(tail).removesuffix(tail.suffix)) or self._names.fullmatch(str(tail))
        if not found:
            raise RidgelineError(f"the name {str(tail)!r} does not fit the pattern {self._name_pattern!r}")
        return found.groupdict()


def require_names_of_people(rows: Iterable[Capture]) -> None:
    """Refuse prints whose subjects come from their files' names, if it is the folders that are named for people."""
    files = sorted({(row.subject, row.named_from) for row in rows if row.named_from is not None})
    folders_with = Counter(name for name, _ in files)
    recurring = [file for file in files if folders_with[file[0]] > 1]
    if fingers := [file for file in files if names_a_finger(file[0])]:
        (name, folder), problem, pattern = fingers[0], "is named for a finger", "{subject}/{finger}"
    elif len(files) - len(folders_with) > 1 and len(recurring) >= len(files) / 2:
        (name, folder), problem, pattern = recurring[0], "has the name of files in other folders", "{subject}/*"
    else:
        return
    raise RidgelineError(
        f"a file's name is taken for its subject, but {folder}/{name} {problem}. If each folder is a person, give "
        f"--name-pattern '{pattern}'; otherwise use another pattern or a manifest to say whose prints these are"
    )


def _compile(pattern: str) -> re.Pattern[str]:
    """Compile a name pattern: a template such as {subject}_{finger}_*, or a regular expression with named groups."""
    expression = pattern
    if "(?P<" not in pattern:
        fields = {
            "subject": "[^/]+?",
            "finger": r"\d+|(?i:unknown|(?:both[ _.-]?)?thumbs|[rl][a-z]*[ _.-]?[a-z]+(?:[ _-]fingers?)?)",
        }
        expression = re.sub(
            r"\{(\w+)\}|(\*)|(.)",
            lambda part: (
                f"(?P<{part[1]}>{fields.get(part[1], '[0-9]+')})"
                if part[1]
                else "[^/]*"
                if part[2]
                else re.escape(part[3])
            ),
            pattern,
        )
    try:
        compiled = re.compile(expression)
    except re.error as error:
        raise RidgelineError(f"the name pattern {pattern!r} cannot be used: {error.msg}") from None
    if not compiled.groupindex or compiled.groupindex.keys() - _IN_NAMES:
        raise RidgelineError(
            f"the name pattern {pattern!r} must name some of {', '.join(sorted(_IN_NAMES))}, and nothing else, "
            "as in '{subject}_{finger}_*'"
        )
    return compiled


@lru_cache(256)
def _resolved(folder: Path) -> Path:
    return folder.resolve()


def _parse_pattern(value: object) -> Pattern | None:
    name = re.sub(r"[\s-]+", "_", text(value).lower())
    if name and name not in _PATTERNS:
        raise RidgelineError(f"pattern {value!r} is not one of {', '.join(Pattern)}")
    return _PATTERNS.get(name)


def _plain(name: str) -> str:
    return name.strip().lower()
