"""How often the 95% intervals cover the truth, and what the regression gate can detect."""

import numpy as np

import hoverbench as hb
from hoverbench.components.registry import Registry
from hoverbench.results.aggregate import Runs
from hoverbench.results.gate import judge
from hoverbench.results.statistics import difference, estimate
from hoverbench.running.grid import make_cells
from hoverbench.running.runner import Runner
from hoverbench.workflows.gate.baseline import GATED
from hoverbench.workflows.gate.regress import SEEDS, TOLERANCE
from timing import heading, show

RNG, TRIALS = np.random.default_rng(0), 2000


def simulated(seeds, seed_deviation):
    """Scores with a true mean of 0. Episodes differ by 3 and the rest by 1, as `served` does on `paper`."""
    return RNG.normal(0, seed_deviation, (seeds, 1)) + RNG.normal(0, 3, 100) + RNG.normal(0, 1, (seeds, 100))


def intervals():
    heading(
        "Seeds",
        "Deviation between seeds",
        "Mean",
        "Paired difference",
        "Interquartile mean",
        "Optimality gap",
    )
    for seeds, deviation in [(1, 0), (3, 0.5), (3, 5), (5, 0.5), (5, 5), (10, 5)]:
        hits = []
        for _ in range(TRIALS):
            first = simulated(seeds, deviation)
            runs = Runs([mean + simulated(seeds, deviation) / 200 for mean in (0.3, 0.5, 0.6, 0.8)], RNG)
            found = [estimate(first).bounds, difference(first, simulated(1, 0)).bounds]
            found += [
                np.subtract(runs.interquartile_mean()[1:], 0.55),
                np.subtract(runs.optimality_gap()[1:], 0.45),
            ]
            hits.append([low <= 0 <= high for low, high in found])
        show(seeds, deviation, *(f"{share:.1%}" for share in np.mean(hits, axis=0)))


def gate():
    """Draws two sets of seeds from 30 short trainings, as if a harmless change had reshuffled them."""
    registry, losses = Registry(), (0, 0.01, 0.015, 0.02, 0.04)
    steps = hb.Learner.quick_steps
    with Runner(registry, log=False, quiet=True) as runner:
        (row,) = runner.run(make_cells(registry, ["paper"], [f"mappo:train_steps={steps},validations=2"]), 30)
    scores = {metric: row.scores(metric) for metric in GATED}
    heading("True loss in coverage and reward", "The gate fails")
    for loss in losses:
        failed = []
        for _ in range(TRIALS):
            old, new = RNG.permutation(30)[: 2 * SEEDS].reshape(2, -1)
            kept = {"coverage": 1 - loss, "reward": 1 - loss, "energy_kj": 1}
            failed.append(
                any(not judge("", m, s[old], s[new] * kept[m], TOLERANCE).passes for m, s in scores.items())
            )
        show(f"{loss:.1%}", f"{np.mean(failed):.1%}")


if __name__ == "__main__":
    intervals()
    gate()
