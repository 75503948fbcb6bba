"""The minutiae in an ANSI/NIST-ITL type-9 record: INCITS 378's fields, the extended feature set, or the legacy ones."""

from collections.abc import Mapping

import numpy as np

from ridgeline.inputs.minutiae import MOST_MINUTIAE, MinutiaeView, dpi_of, from_standard
from ridgeline.inputs.records import INCH
from ridgeline.prints.geometry import DPI

_INCITS, _EXTENDED, _LEGACY = 137, 331, 12  # the fields that list the minutiae
_PIXELS_A_UNIT = DPI / 2540  # The last two measure in hundredths of a millimetre.


def read_minutiae(fields: Mapping[int, bytes]) -> MinutiaeView | None:
    """None if the record has only some maker's own fields."""
    dpi: float | None = DPI
    if _INCITS in fields:
        x, y, angle = _table(fields[_INCITS], slice(1, 4)).T
        across, down = (INCH.get(int(fields[130]), 0) * float(fields[each]) for each in (131, 132))
        found, dpi = from_standard(x, y, angle / 180, across, down), dpi_of(across / 2.54)
        position = fields.get(134)
    elif _EXTENDED in fields:
        x, y, degrees = _table(fields[_EXTENDED], slice(0, 3)).T
        found, position = from_standard(x * _PIXELS_A_UNIT, y * _PIXELS_A_UNIT, degrees / 360), fields.get(302)
    elif _LEGACY in fields:  # XXXXYYYYTTT. Here y runs up, and a minutia points the other way.
        [packed] = _table(fields[_LEGACY], slice(1, 2)).T
        x, y, degrees = packed // 10**7, packed // 1000 % 10**4, packed % 1000
        found = from_standard(x * _PIXELS_A_UNIT, (y.max() - y) * _PIXELS_A_UNIT, degrees / 360 + 0.5)
        position = fields.get(6)
    else:
        return None
    positions = _table(position or b"0", slice(0, 1))
    return MinutiaeView(found, dpi, position=int(positions[0, 0]) if len(positions) == 1 else 0)


def _table(field: bytes, columns: slice) -> np.ndarray:
    rows = [row.split(b"\x1f")[columns] for row in field.split(b"\x1e", MOST_MINUTIAE)[:MOST_MINUTIAE] if row]
    return np.array([[int(each[:11]) for each in row] for row in rows], np.int64).reshape(len(rows), -1)
