"""Numba compilation that is cached on disk, and that commands which simulate nothing never import."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function

    @functools.cached_property
    def _compiled(self) -> Any:
        import numba

        try:
            return numba.njit(self._function, cache=True, error_model="numpy")
        except RuntimeError:  # neither the install nor the home folder can hold a cache
            return numba.njit(self._function, error_model="numpy")

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._compiled._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled(*arguments)


def kernel(function: Function) -> Function:
    """Compile a module-level function with Numba on its first call."""
    return cast(Function, _Kernel(function))
