"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import TypeVar

import numba

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile with numba. Its cache misses edits to a callee in another file, so kernels call only their own file's."""
    return numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)
