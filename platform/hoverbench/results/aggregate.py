"""Comparisons across scenarios on the normalised score, after Agarwal et al. 2021."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from hoverbench.components.mission import Array
from hoverbench.results.boards import Board, Results
from hoverbench.results.statistics import ALPHA

Interval = tuple[float, float, float]  # estimate, low, high
_REPLICATES = 1000


class Runs:
    """One controller's mean score for each scenario and training seed, and bootstrap replicates of them.

    Seeds and episodes are resampled within each scenario. Every scenario weighs the same.
    """

    def __init__(self, scores: list[Array], rng: np.random.Generator, *, bounded: bool = True) -> None:
        seed_counts = [len(matrix) for matrix in scores]
        self.scenario = np.repeat(np.arange(len(scores)), seed_counts)
        self.weights = 1 / (np.repeat(seed_counts, seed_counts) * len(scores))
        # A plain bootstrap over few seeds is too narrow twice over: it lacks Bessel's factor and Student's.
        variances = np.array([m.mean(1).var(ddof=1) / len(m) if len(m) > 1 else 0 for m in scores])
        spread = (variances**2 / np.maximum(np.array(seed_counts) - 1, 1)).sum()
        student = (
            stdtrit(variances.sum() ** 2 / spread, 1 - ALPHA / 2) / ndtri(1 - ALPHA / 2) if spread else 1.0
        )
        columns = []
        for matrix in scores:
            seeds, episodes = matrix.shape
            means, by_episode = matrix.mean(1), matrix.mean(0)
            widened = means.mean() + (means - means.mean()) * student * math.sqrt(seeds / max(seeds - 1, 1))
            # The mean over resampled episodes, by its normal limit.
            luck = rng.normal(0, by_episode.std(ddof=episodes > 1) / math.sqrt(episodes), (_REPLICATES, 1))
            columns.append(np.vstack([means, rng.choice(widened, (_REPLICATES, seeds)) + luck]))
        self.values = np.hstack(columns)  # (1 + replicates, runs); the first line is the data
        if not bounded:  # one training seed gives no interval
            self.values[1:] = self.values[0]

    def interquartile_mean(self) -> Interval:
        order = self.values.argsort(1)
        above = self.weights[order].cumsum(1)
        inside = above.clip(0.25, 0.75) - (above - self.weights[order]).clip(0.25, 0.75)
        return _interval(2 * (np.take_along_axis(self.values, order, 1) * inside).sum(1))

    def optimality_gap(self) -> Interval:
        """The mean shortfall from the hard bound."""
        return _interval(1 - self.values @ self.weights)

    def improvement_over(self, other: "Runs") -> Interval:
        """The chance that a run beats one of the other controller, on a random scenario."""
        chances = []
        for scenario in range(self.scenario[-1] + 1):
            mine, theirs = (runs.values[:, runs.scenario == scenario] for runs in (self, other))
            chances.append(np.sign(mine[:, :, None] - theirs[:, None]).mean((1, 2)) / 2 + 0.5)
        return _interval(np.mean(chances, axis=0))

    def profile(self, thresholds: Array) -> Array:
        """The share of runs above each threshold: estimate, low and high, (3, thresholds)."""
        return np.array([_interval((self.values > threshold) @ self.weights) for threshold in thresholds]).T


def _interval(values: Array) -> Interval:
    # Centred on the estimate: widening the seeds' spread can shift a trimmed mean's replicates.
    low, middle, high = np.quantile(values[1:], [ALPHA / 2, 0.5, 1 - ALPHA / 2])
    return float(values[0]), float(max(values[0] - middle + low, 0)), float(min(values[0] - middle + high, 1))


@dataclass
class Aggregate:
    boards: list[Board]
    runs: dict[str, Runs]  # by controller, best first


def aggregate(results: Results) -> Aggregate | None:
    """Over the largest block of controllers that all ran on the same two or more scenarios."""
    boards = _distinct_scenarios(results)
    rows = [{row.controller: row for row in board.scored if row.is_ranked} for board in boards]
    teams = {frozenset(names) for names in rows}
    teams |= {first & second for first in teams for second in teams}
    blocks = [(sorted(team), [k for k, names in enumerate(rows) if team <= names.keys()]) for team in teams]
    blocks = [(team, places) for team, places in blocks if len(team) > 1 and len(places) > 1]
    if not blocks:
        return None
    team, places = max(blocks, key=lambda block: (len(block[0]) * len(block[1]), block))
    rng = np.random.default_rng(0)
    runs = {}
    for name in team:
        own = [rows[k][name] for k in places]
        runs[name] = Runs(
            [row.scores("score") for row in own], rng, bounded=not any(row.single_seed for row in own)
        )
    best_first = sorted(runs.items(), key=lambda item: -item[1].interquartile_mean()[0])
    return Aggregate([boards[k] for k in places], dict(best_first))


def _distinct_scenarios(results: Results) -> list[Board]:
    """A quick trial or a sweep of one scenario must not outweigh the others."""
    if len(results.families) > 1:
        return [plain for plain, *_ in results.families.values()]
    worlds: dict[str, Board] = {}
    for board in next(iter(results.families.values()), []):
        keys = sorted(item for item in board.first.identity.items() if not item[0].startswith("evaluation."))
        worlds.setdefault(repr(keys), board)
    return list(worlds.values())
