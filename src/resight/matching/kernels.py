"""Numba kernels that are compiled, and import Numba, only when they are first called."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any


def kernel(fastmath: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For modules that `identify --no-local` loads and does not use. One such kernel cannot call another."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @cache
        def compiled() -> Callable[..., Any]:
            from numba import njit

            return njit(cache=True, nogil=True, fastmath=fastmath)(function)

        return wraps(function)(lambda *arguments: compiled()(*arguments))

    return decorate
