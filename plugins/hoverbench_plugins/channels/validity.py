"""Refusing a scenario that a model does not hold for."""

from collections.abc import Iterable

import hoverbench as hb


def require_within(key: str, values: Iterable[float], low: float, high: float) -> None:
    for value in values:
        if not low <= value <= high:
            raise hb.InputError(f"holds only for {key} from {low:g} to {high:g}, not {value:g}")
