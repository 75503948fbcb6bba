"""How every hot loop is compiled."""

from collections.abc import Callable
from functools import partial

import numba


def kernel[Function: Callable](function: Function) -> Function:
    """Compile with numba. Its cache misses edits to a callee in another file, so kernels call only their own file's."""
    compiled = partial(numba.njit, function, nogil=True, fastmath=True, error_model="numpy")
    try:
        return compiled(cache=True)
    except RuntimeError:  # There is nowhere to keep it, as in a read-only container, so each process compiles its own.
        return compiled()
