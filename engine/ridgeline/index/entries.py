"""An index entry's 64-bit id, which packs its print's row and finger with the minutia's place and direction."""

import numpy as np

from ridgeline_schemas.gallery import ENTRY_BITS, ENTRY_PIXELS

_SHIFTS = dict(zip(ENTRY_BITS, np.cumsum([0, *ENTRY_BITS.values()]).tolist(), strict=False))
_TURN = 1 << ENTRY_BITS["direction"]


def entry_ids(rows: np.ndarray, fingers: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    x, y = (anchors[:, :2] // ENTRY_PIXELS).astype(np.int64).T
    direction = np.rint(anchors[:, 2] * (_TURN / 2 / np.pi)).astype(np.int64) % _TURN
    return rows << _SHIFTS["row"] | fingers << _SHIFTS["finger"] | x << _SHIFTS["x"] | y << _SHIFTS["y"] | direction


def shift_rows(ids: np.ndarray, by: np.ndarray | int) -> np.ndarray:
    """The same entries, with `by` added to their rows."""
    return ids + (by << _SHIFTS["row"])


def entry_field(ids: np.ndarray, name: str) -> np.ndarray:
    return (ids >> _SHIFTS[name]) & ((1 << ENTRY_BITS[name]) - 1)


def entry_poses(ids: np.ndarray) -> np.ndarray:
    """x, y and direction, float32 (n, 3)."""
    x, y = ((entry_field(ids, name) + 0.5) * ENTRY_PIXELS for name in "xy")
    return np.stack([x, y, entry_field(ids, "direction") * (2 * np.pi / _TURN)], 1, dtype=np.float32)
