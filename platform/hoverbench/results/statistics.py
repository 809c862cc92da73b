"""Intervals and tests on scores of shape (training seeds, episodes). docs/statistics.md gives the method."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from hoverbench.components.mission import Array

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean, with a variance that is a sum of independent parts, each with its degrees of freedom."""

    mean: float
    parts: tuple[tuple[float, int], ...]  # empty when there is too little data

    def half_width(self, level: float = 1 - ALPHA) -> float | None:
        """Each part gets its own t quantile (Banerjee 1961), which keeps the level with very few seeds."""
        if not self.parts:
            return None
        return math.sqrt(sum(stdtrit(dof, (1 + level) / 2) ** 2 * variance for variance, dof in self.parts))

    @property
    def bounds(self) -> tuple[float, float] | None:
        half = self.half_width()
        return None if half is None else (self.mean - half, self.mean + half)

    @property
    def excludes_zero(self) -> bool:
        half = self.half_width()
        return half is not None and abs(self.mean) > half

    def to_json(self) -> dict[str, float | None]:
        low, high = self.bounds or (None, None)
        return {"mean": self.mean, "low": low, "high": high}


def _seed_part(scores: Array) -> tuple[tuple[float, int], ...]:
    seeds = len(scores)
    return ((float(scores.mean(1).var(ddof=1)) / seeds, seeds - 1),) if seeds > 1 else ()


def _combine(mean: float, by_episode: Array, *seeded: Array) -> Estimate:
    episodes = len(by_episode)
    if episodes < 2:
        return Estimate(mean, ())
    seed_parts = (part for scores in seeded for part in _seed_part(scores))
    return Estimate(mean, ((float(by_episode.var(ddof=1)) / episodes, episodes - 1), *seed_parts))


def estimate(scores: Array) -> Estimate:
    return _combine(float(scores.mean()), scores.mean(0), scores)


def difference(first: Array, second: Array) -> Estimate:
    """First less second, paired by episode. Their training seeds count as independent."""
    return _combine(float(first.mean() - second.mean()), first.mean(0) - second.mean(0), first, second)


def quotient(first: Array, second: Array) -> Estimate:
    """The ratio of the means, by the delta method."""
    base = float(second.mean())
    if base == 0:
        return Estimate(math.nan, ())
    value = float(first.mean()) / base
    return Estimate(value, difference(first / base, second * value / base).parts)


def share_with_bounds(count: int, total: int) -> dict[str, float]:
    """With Clopper and Pearson's exact interval."""
    return {
        "mean": count / total,
        "low": float(betaincinv(count, total - count + 1, ALPHA / 2)) if count else 0.0,
        "high": float(betaincinv(count + 1, total - count, 1 - ALPHA / 2)) if count < total else 1.0,
    }


def distinguishable(samples: list[Array]) -> Array:
    """Which pairs differ, (k, k): paired Welch tests, with Holm's correction over all pairs."""
    count, episodes = len(samples), samples[0].shape[1]
    verdicts = np.zeros((count, count), bool)
    if count < 2 or episodes < 2:
        return verdicts
    first, second = np.triu_indices(count, 1)
    by_episode = np.array([scores.mean(0) for scores in samples])
    means, covariance = by_episode.mean(1), np.cov(by_episode) / episodes
    paired = (covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]).clip(0)
    seed_variance, seed_dof = np.array([(_seed_part(scores) or ((0, 1),))[0] for scores in samples]).T
    variance, weight = paired + seed_variance[first] + seed_variance[second], seed_variance**2 / seed_dof
    gap = np.abs(means[first] - means[second])
    with np.errstate(divide="ignore", invalid="ignore"):
        dof = variance**2 / (paired**2 / (episodes - 1) + weight[first] + weight[second])
        p_values = np.where(variance > 0, 2 * stdtr(dof, -gap / np.sqrt(variance)), 0.0)
    p_values[gap <= 1e-9 * np.abs(means[first])] = 1.0
    order = p_values.argsort()
    rejected = order[np.logical_and.accumulate(p_values[order] <= ALPHA / np.arange(len(order), 0, -1))]
    verdicts[first[rejected], second[rejected]] = True
    # Welch's test is too bold when few seeds happen to agree. Never contradict the interval that is shown.
    seed_width = stdtrit(seed_dof, 1 - ALPHA / 2) ** 2 * seed_variance
    width = stdtrit(episodes - 1, 1 - ALPHA / 2) ** 2 * paired + seed_width[first] + seed_width[second]
    verdicts[first, second] &= gap**2 > width
    return verdicts | verdicts.T
