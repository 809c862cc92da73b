"""The border with plugins: they are handed copies, and what they give is checked."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hoverbench.components.kinds import Component
from hoverbench.components.mission import Array
from hoverbench.components.source import is_built_in
from hoverbench.errors import ContractError, suggest

Result = TypeVar("Result")


def checked(result: Any, shape: tuple[int, ...], dtype: Any, model: Component, what: str) -> Array:
    """A plugin's array in the form that the kernels take. They do not check bounds themselves."""
    if getattr(result, "shape", None) != shape:
        found = f"shape {result.shape}" if hasattr(result, "shape") else f"a {type(result).__name__}"
        raise ContractError(f"{model.kind} '{model.name}' must give {what} of shape {shape}, not {found}")
    return np.ascontiguousarray(result, dtype)


def finite(result: Any, shape: tuple[int, ...], model: Component, what: str) -> Array:
    """A copy, since a plugin may hand over an array that it goes on changing."""
    values = checked(result, shape, np.float64, model, what).copy()
    if not np.isfinite(values).all():
        raise ContractError(f"{model.kind} '{model.name}' gave a NaN or infinite value")
    return values


class _Copies:
    """Stands in for a `Step` or `Offers`, and copies each array that is read."""

    def __init__(self, original: object) -> None:
        self._original = original

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._original) if not name.startswith("_")]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            value = getattr(self._original, name)
        except AttributeError:
            kind = type(self._original).__name__.lower()
            raise AttributeError(f"there is no {kind}.{name}; {suggest(name, dir(self))}") from None
        if name == "offers":
            value = _Copies(value)
        return vars(self).setdefault(name, value.copy() if isinstance(value, np.ndarray) else value)


def shielded(model: Component, function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Built-in components write into nothing, so they are spared the copies."""
    if not callable(function):
        raise ContractError(
            f"{model.kind} '{model.name}': start() must return a function, not {function!r:.60}"
        )
    return function if is_built_in(model) else lambda facts: function(_Copies(facts))
