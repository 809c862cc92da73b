"""Whether new scores are worse than recorded ones."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoverbench.components.columns import CORE_COLUMNS, Column
from hoverbench.components.mission import Array
from hoverbench.results.statistics import Estimate, estimate

_LEVEL = 0.98  # two-sided, so a one-sided test at 1%
_CAP_LEVEL = 0.998


@dataclass(frozen=True)
class Verdict:
    subject: str
    metric: str
    status: Literal["unchanged", "improved", "regressed", "incomparable", "failed"]
    detail: str

    @property
    def passes(self) -> bool:
        return self.status in ("unchanged", "improved")


def judge(
    subject: str,
    metric: str,
    old: Array,
    new: Array,
    tolerance: float,
    luck: float | None = None,
    column: Column | None = None,
) -> Verdict:
    """Scores are (training seeds, episodes), and are paired by both.

    `luck` is how much an episode's score changed when the recorded controller drew other random numbers.
    """
    column = column or CORE_COLUMNS[metric]
    change, base, digits = estimate(new - old), abs(float(old.mean())), column.digits + 1
    # With one episode there is no measure of noise, and the tolerance alone decides.
    # Missions or seeds that collapse would inflate the noise that excuses them, so the baseline caps it.
    noise = min(change.half_width(_LEVEL) or 0.0, _most_noise(old, new, luck))
    detail = f"{old.mean():.{digits}f} -> {new.mean():.{digits}f}"
    if base:
        interval = f", noise {noise / base:.2%}" if change.parts else ""
        detail += f" ({round(change.mean / base, 4) + 0:+.2%}{interval})"
    # The floor covers the rounding of the recorded scores.
    if abs(change.mean) <= max(max(tolerance, 1e-7) * base, noise):
        return Verdict(subject, metric, "unchanged", detail)
    return Verdict(subject, metric, "improved" if change.mean * column.sign > 0 else "regressed", detail)


def _most_noise(old: Array, new: Array, luck: float | None) -> float:
    """The largest change of the mean that other random numbers alone could make."""
    seeds, episodes = old.shape
    if seeds > 1:  # pairing removes the spread between episodes, which leaves that between seeds
        between_seeds = (2 * float(old.mean(1).var(ddof=1)) / seeds, seeds - 1)
        return Estimate(0.0, (between_seeds,)).half_width(_CAP_LEVEL) or 0.0
    if episodes == 1:
        return 0.0
    if luck is None:  # then all of the baseline's spread may be luck
        luck = math.sqrt(2) * float(old.std(ddof=1))
    redrawn = int((~np.isclose(new, old, rtol=1e-6)).sum())  # an episode that is unchanged had the same luck
    return Estimate(0.0, ((luck**2 * redrawn / episodes**2, episodes - 1),)).half_width(_CAP_LEVEL) or 0.0
