"""Verdicts on claims, by a rule that is fixed before any result is seen."""

import math
from collections.abc import Sequence

from hoverbench.results.statistics import Estimate

HOLDS, FAILS, OPEN = "holds", "does not hold", "inconclusive"


def verdict(found: Estimate, least: float | None, most: float | None) -> str:
    if found.bounds is None:
        return OPEN
    low, high = found.bounds
    least = -math.inf if least is None else least
    most = math.inf if most is None else most
    if least <= low and high <= most:
        return HOLDS
    return FAILS if high < least or low > most else OPEN


def combine(verdicts: Sequence[str]) -> str:
    """A claim of several parts needs them all."""
    return next((worst for worst in (FAILS, OPEN) if worst in verdicts), HOLDS)
