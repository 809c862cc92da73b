"""Numba compilation that is cached on disk, and that commands which simulate nothing never import."""

import contextlib
import functools
import hashlib
import inspect
import operator
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
_PLAIN = (type(None), int, float, complex, str, bytes, np.generic, np.dtype, np.ufunc, type(Ellipsis), slice)


class _Kernel:
    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function  # the name that Numba's own functions give it

    @functools.cached_property
    def _compiled(self) -> Any:
        import numba

        # Without the check, a wrong index in someone's kernel would give a wrong score and no error.
        is_ours = self.py_func.__module__.partition(".")[0] in ("hoverbench", "hoverbench_plugins")
        compiled = functools.partial(
            numba.njit, self.py_func, error_model="numpy", boundscheck=not is_ours, no_cfunc_wrapper=True
        )
        # Numba's cache watches only the kernel's own file. It names its files after the function,
        # so a digest in that name extends the watch to everything that gets compiled in.
        # A RuntimeError means that neither the install nor the home folder can hold a cache.
        with contextlib.suppress(_OpaqueError, RuntimeError):
            digest = hashlib.sha256(repr(list(_ingredients(self.py_func, [], set()))).encode())
            self.py_func.__qualname__ += f"_{digest.hexdigest():.12}"
            return compiled(cache=True)
        return compiled()

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._compiled._numba_type_

    # A method would add a Python frame, which costs as much as a small kernel does.
    __call__ = property(operator.attrgetter("_compiled"))


def kernel(function: Function) -> Function:
    """Compile a module-level function with Numba on its first call.

    Assigning an array to a slice adds two seconds to that, for the sake of its error message. Loop instead.
    """
    return cast(Function, _Kernel(cast(FunctionType, function)))


class _OpaqueError(Exception):
    """A kernel uses something whose changes could not be seen, so it is never cached."""


def _ingredients(value: Any, names: list[str], seen: set[int]) -> Iterator[object]:
    """Everything that compiling `value` freezes. `names` are the attributes that its user may read."""
    value = value if isinstance(value, ModuleType) else getattr(value, "py_func", value)
    if isinstance(value, _PLAIN):
        yield value
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _ingredients(item, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, names, seen)
    elif isinstance(value, type) and issubclass(value, tuple):
        yield value.__name__, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    elif isinstance(value, ModuleType) and not _is_library(value):
        if id(value) not in seen:
            yield from _ingredients(_named(vars(value), names), names, seen | {id(value)})
    elif isinstance(value, FunctionType):
        if id(value) not in seen:
            names = list(_names(value.__code__))
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = (
                value.__module__,
                value.__code__,
                value.__defaults__,
                *cells,
                _named(value.__globals__, names),
            )
            yield from _ingredients(parts, names, seen | {id(value)})
    elif _is_library(module := inspect.getmodule(value)) and hasattr(value, "__name__"):
        yield value.__name__, getattr(module, "__version__", None)
    else:
        raise _OpaqueError


def _is_library(module: ModuleType | None) -> bool:
    """Python's own modules and NumPy, which Numba implements itself."""
    return module is not None and (
        module.__name__.partition(".")[0] in ("numpy", "numba", *sys.stdlib_module_names)
    )


def _named(scope: dict[str, Any], names: list[str]) -> tuple[Any, ...]:
    return tuple(scope[name] for name in names if name in scope)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
