"""Reading the anchors and codes of a stored template. A search does this for hundreds of candidates."""

import numpy as np

from ridgeline.runtime.kernels import kernel


@kernel
def unpack(content: np.ndarray, count: int, values: int, bits: int, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """So many anchors, in these `units`, and then their codes, whose values have 2 or 8 `bits`."""
    anchors, codes = np.empty((count, 4), np.float32), np.empty(count * values, np.uint8)
    anchor_bytes = 6  # as the next lines name them
    for i in range(count):
        x_low, x_high, y_low, y_high, direction, confidence = content[anchor_bytes * i : anchor_bytes * (i + 1)]
        anchors[i, 0], anchors[i, 1] = (x_low + 256 * x_high) * units[0], (y_low + 256 * y_high) * units[1]
        anchors[i, 2], anchors[i, 3] = direction * units[2], confidence * units[3]
    packed = content[anchor_bytes * count :]
    if bits == 8:
        codes[:] = packed
    else:
        fours = codes.view(np.uint32)
        for k in range(len(packed)):
            byte = np.uint32(packed[k])
            fours[k] = (byte | byte << 6 | byte << 12 | byte << 18) & 0x03030303
    return anchors, codes.reshape(count, values)
