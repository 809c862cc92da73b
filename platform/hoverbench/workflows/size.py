"""The smallest fleet that meets a coverage target on a given share of missions."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtr, betaincinv

from hoverbench import limits
from hoverbench.components.mission import Array
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.log import log
from hoverbench.results.rows import Row
from hoverbench.simulation.realism import too_long
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World
from hoverbench.workflows.grid import Cell, make_cells
from hoverbench.workflows.runner import Runner

_SEARCH = Episodes("validation", range(16))
_DOUBT = (
    0.01  # a fleet is dropped unconfirmed only if a sufficient one would do as badly less often than this
)
_CAUSES = ("capacity", "interference", "range")


@dataclass(frozen=True)
class Target:
    coverage: float
    confidence: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value <= 1:
                raise InputError(f"--{name} is a share above 0 and at most 1, such as 0.9, not {value:g}")

    def met(self, coverages: Array) -> int:
        return int((coverages >= self.coverage - 1e-12).sum())

    def is_plausible(self, coverages: Array) -> bool:
        return bool(bdtr(self.met(coverages), len(coverages), self.confidence) >= _DOUBT)


@dataclass
class Sizing:
    summary: dict[str, Any]  # what --json prints
    searched: list[Row]


def size(
    runner: Runner,
    scenario: str,
    target: Target,
    controller: str = "planner",
    settings: Mapping[str, Any] | None = None,
    options: Mapping[str, Sequence[Any]] | None = None,
    max_drones: int | None = None,
    recharge_min: float = 60,
) -> Sizing:
    """Tries every size in rising order, with each combination of `options`: more drones can cover less."""
    if not 0 <= recharge_min < math.inf:
        raise InputError(f"--recharge-min must be 0 or more, not {recharge_min:g}")
    base, *others = make_cells(runner.registry, [scenario], [controller], settings)
    if others:
        raise InputError(f"size takes one scenario, and '{scenario}' is several")
    if doubt := too_long(base.world.mission):
        raise InputError(f"{scenario}: {doubt}")
    fixed = {key: value for key, value in (settings or {}).items() if key != "drones.count"}
    fixed |= {"drones.start": "random"} if base.world.scenario.drones.start else {}
    counts, capped = _fleet_sizes(base.world, target, max_drones)
    workers, missions = runner.workers, len(base.episodes)
    searched: list[Row] = []
    confirmed: list[Row] = []

    def fresh(cell: Cell) -> Row:
        """Each confirmation has episodes that no earlier decision has seen."""
        episodes = Episodes("test", range(len(confirmed) * missions, (len(confirmed) + 1) * missions))
        confirmed.append(_fly(runner, [cell], episodes, workers)[0])
        _report(confirmed[-1], target, "confirming")
        return confirmed[-1]

    tried: list[Cell] = []
    for count in counts:
        cells = make_cells(
            runner.registry, [scenario], [controller], fixed | {"drones.count": count}, options
        )
        rows = _fly(runner, cells, _SEARCH, workers)
        searched, tried = searched + rows, tried + cells
        for row in rows:
            _report(row, target, "searching")
        for row, cell in sorted(
            zip(rows, cells, strict=True), key=lambda pair: -pair[0].scores("coverage").mean()
        ):
            if target.is_plausible(row.scores("coverage")[0]):
                row = fresh(cell)
                if target.met(row.scores("coverage")[0]) >= target.confidence * missions - 1e-9:
                    return Sizing(_summary(row, cell, target, recharge_min, counts, None), searched)
    _, best = max(
        zip(searched, tried, strict=True), key=lambda pair: pair[0].scores("coverage").mean().round(3)
    )
    row = next((row for row in confirmed if row.fingerprint == best.world.fingerprint), None) or fresh(best)
    limit = "capacity" if capped else max(_CAUSES, key=lambda cause: row.scores(f"lost_to_{cause}").mean())
    return Sizing(_summary(row, best, target, recharge_min, counts, limit), searched)


def _fleet_sizes(world: World, target: Target, most: int | None) -> tuple[range, bool]:
    """The sizes to try, and whether even the largest lacks the capacity."""
    fleet, active = world.scenario.drones, []
    for batch in _SEARCH.batches(world.batch_size):
        active.append(Simulator(world, batch).demand())
    wanted, on_towers = np.concatenate(active), sum(tower.capacity for tower in world.mission.site.towers)

    def could_do(count: int) -> bool:
        bound = np.minimum(wanted, count * fleet.capacity + on_towers).sum(1)
        return target.is_plausible(np.where(wanted.any(1), bound / wanted.sum(1).clip(1), 1.0))

    largest = min(limits.DRONES, limits.LINKS // max(world.mission.users.count, fleet.capacity))
    least = next(filter(could_do, range(1, largest + 1)), largest)
    most = min(least + max(10, least // 2), largest) if most is None else most
    if not 1 <= most <= largest:
        raise InputError(f"--max-drones must be from 1 to the limit of {largest}, not {most}")
    named = max(
        (failure.drone + 1 for failure in (fleet.failures.scheduled if fleet.failures else ())), default=1
    )
    # Two sizes too small are flown as well, so that the plot shows the approach.
    return range(min(max(least - 2, named), most), most + 1), not could_do(most)


def _fly(runner: Runner, cells: list[Cell], episodes: Episodes, workers: int) -> list[Row]:
    """Each cell's episodes are shared among the workers, unless it has to be trained first."""
    batches = list(episodes.batches(len(episodes) if cells[0].trains else -(-len(episodes) // workers)))
    rows = runner.run_or_stop([replace(cell, episodes=batch) for cell in cells for batch in batches], 1)
    joined = []
    for first in range(0, len(rows), len(batches)):
        trials = [row.trials[0] for row in rows[first : first + len(batches)]]
        scores = {
            key: np.concatenate([trial.episodes[key] for trial in trials]) for key in trials[0].episodes
        }
        swaps = list(itertools.chain.from_iterable(trial.swap_steps for trial in trials))
        joined.append(replace(rows[first], trained=False, trials=[Trial(episodes=scores, swap_steps=swaps)]))
    return joined


def _report(row: Row, target: Target, stage: str) -> None:
    coverages = row.scores("coverage")[0]
    log.info(
        f"{stage} {row.title}: coverage {coverages.mean():.3f}, "
        f"met in {target.met(coverages)} of {len(coverages)}",
    )


def spares_needed(swap_steps: Array, recharge_steps: float) -> int:
    """The most drones that are on charge at once. One that is just full can fly at once."""
    recharged = np.searchsorted(swap_steps, swap_steps - recharge_steps, "right")
    return int((np.arange(1, len(swap_steps) + 1) - recharged).max(initial=0))


def _summary(
    row: Row, cell: Cell, target: Target, recharge_min: float, counts: range, limit: str | None
) -> dict[str, Any]:
    mission, coverages = cell.world.mission, row.scores("coverage")[0]
    met, missions = target.met(coverages), len(coverages)
    spares = [spares_needed(steps, recharge_min * 60 / mission.step_s) for steps in row.trials[0].swap_steps]
    fleet = {
        "drones": mission.drones.count,
        "altitude_m": mission.drones.altitude_m,
        "frequencies": mission.radio.frequencies,
        "missions": missions,
        # Clopper and Pearson's exact interval.
        "share_met": {
            "mean": met / missions,
            "low": float(betaincinv(met, missions - met + 1, 0.025)) if met else 0.0,
            "high": float(betaincinv(met + 1, missions - met, 0.975)) if met < missions else 1.0,
        },
        **{metric: row.estimate(metric).to_json() for metric in ("coverage", "energy_kj", "swaps")},
        "spares": int(np.quantile(spares, target.confidence, method="inverted_cdf")),
        "unserved_by_cause": {cause: float(row.scores(f"lost_to_{cause}").mean()) for cause in _CAUSES},
    }
    return {
        "drones": None if limit else mission.drones.count,
        "limit": limit,
        "scenario": row.scenario,
        "target": vars(target),
        "recharge_min": recharge_min,
        "searched_drones": [counts[0], counts[-1] if limit else mission.drones.count],
        "best": fleet,
        "same_tracks": cell.world.mobility.same_every_episode,
        "controller": cell.label,
        "models": {model.kind: model.name for model in cell.world.without_metrics.models},
    }
