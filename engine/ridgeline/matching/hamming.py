"""The Hamming distance between packed codes."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from ridgeline.runtime.kernels import kernel


def hamming(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance from each code of the first to each of the second. It is quickest if the second has more."""
    return _distances(first.view(np.uint64), np.ascontiguousarray(second.view(np.uint64).T))


@intrinsic
def _bit_count(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def _distances(codes: np.ndarray, words: np.ndarray) -> np.ndarray:
    """A code has a multiple of four words. The second codes come word by word, so that bit counting vectorises."""
    distances = np.zeros((len(codes), words.shape[1]), np.uint16)
    for w in range(0, len(words), 4):
        first, second, third, fourth = words[w], words[w + 1], words[w + 2], words[w + 3]
        for i in range(len(codes)):
            a, b, c, d, out = codes[i, w], codes[i, w + 1], codes[i, w + 2], codes[i, w + 3], distances[i]
            for j in range(len(out)):
                low = _bit_count(first[j] ^ a) + _bit_count(second[j] ^ b)
                out[j] += low + _bit_count(third[j] ^ c) + _bit_count(fourth[j] ^ d)
    return distances
