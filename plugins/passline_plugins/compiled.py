"""How every numba kernel is compiled. numba is heavy, so a step imports its kernels only when it needs them."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """On first use, and once for each installation. A kernel takes only finite numbers, so it may round freely."""
    return cast(F, numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)(function))
