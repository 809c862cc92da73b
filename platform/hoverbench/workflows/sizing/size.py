"""The smallest fleet that meets a coverage target on a given share of missions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import bdtr

from hoverbench import limits
from hoverbench.components.mission import Array
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.log import log
from hoverbench.results.rows import Row, counted, titled
from hoverbench.results.statistics import share_with_bounds
from hoverbench.running.grid import Cell, make_cells
from hoverbench.running.runner import Runner
from hoverbench.simulation.frames import Frame
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.shortfall import CAUSES
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World
from hoverbench.workflows.sizing.question import Question

_SEARCH = Episodes("validation", range(16))
# A fleet is dropped unconfirmed only if a sufficient one would do as badly less often than this.
_DOUBT = 0.01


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

    def is_met(self, coverages: Array) -> bool:
        return self.met(coverages) >= self.confidence * len(coverages) - 1e-9

    def is_plausible(self, coverages: Array) -> bool:
        return bool(bdtr(self.met(coverages), len(coverages), self.confidence) >= _DOUBT)


@dataclass
class Sizing:
    summary: dict[str, Any]  # what --json prints
    searched: list[Row]
    confirmed: list[Row]
    world: World  # of the answer, or else of the best fleet
    frames: list[Frame]  # of its first fresh mission


def size(runner: Runner, question: Question, target: Target, max_drones: int | None = None) -> Sizing:
    """Tries every size in rising order, with each combination of the options: more drones can cover less."""
    return _Search(runner, question, target, max_drones).run()


class _Search:
    def __init__(self, runner: Runner, question: Question, target: Target, max_drones: int | None) -> None:
        self._runner, self._question, self._target = runner, question, target
        self._counts, self._capped = _fleet_sizes(question.cell.world, target, max_drones)
        self._searched: list[Row] = []
        self._confirmed: list[Row] = []

    def run(self) -> Sizing:
        tried: list[Cell] = []
        failed: dict[str, Sizing] = {}
        for count in self._counts:
            cells = self._cells({"drones.count": count}, self._question.options)
            rows = self._fly(cells, _SEARCH, "Searching")
            self._searched, tried = self._searched + rows, tried + cells
            for row, cell in sorted(
                zip(rows, cells, strict=True), key=lambda pair: -pair[0].scores("coverage").mean()
            ):
                if self._target.is_plausible(row.scores("coverage")[0]):
                    found = failed[row.fingerprint] = self._confirm(cell)
                    if found.summary["drones"]:
                        return found
        row, best = max(
            zip(self._searched, tried, strict=True),
            key=lambda pair: pair[0].scores("coverage").mean().round(3),
        )
        return replace(failed.get(row.fingerprint) or self._confirm(best), searched=self._searched)

    def _confirm(self, cell: Cell) -> Sizing:
        """Fresh missions size the pools, and then further ones are flown with exactly those pools."""
        sizing = row = self._fresh(cell, "Confirming")
        pools = {name: int(sizing.scores(name).max()) for name in ("airframes", "batteries", "chargers")}
        if self._target.is_met(sizing.scores("coverage")[0]):
            (limited,) = self._cells(
                cell.settings | {f"base.{name}": pools[name] for name in ("airframes", "batteries")}, {}
            )
            row = self._fresh(
                limited, f"Flying {pools['airframes']} airframes and {pools['batteries']} batteries for"
            )
        limit = None
        if not self._target.is_met(row.scores("coverage")[0]):
            limit = (
                "capacity"
                if self._capped
                else max(CAUSES, key=lambda cause: row.scores(f"lost_to_{cause}").mean())
            )
        summary = _summary(row, cell, pools, self._target, self._counts, limit)
        summary["assumptions"] = [vars(one) for one in self._question.assumptions]
        return Sizing(summary, self._searched, self._confirmed, cell.world, sizing.trials[0].frames)

    def _fresh(self, cell: Cell, stage: str) -> Row:
        """On episodes that no earlier decision has seen."""
        first, missions = len(self._confirmed) * len(cell.episodes), len(cell.episodes)
        self._confirmed += self._fly([cell], Episodes("test", range(first, first + missions)), stage)
        return self._confirmed[-1]

    def _cells(self, settings: dict[str, Any], sweep: dict[str, list[Any]]) -> list[Cell]:
        question = self._question
        cells = make_cells(
            self._runner.registry,
            [question.scenario],
            [question.controller],
            question.settings | settings,
            sweep,
        )
        varied = ["drones.count", *question.options]
        return [replace(cell, settings={key: cell.settings[key] for key in varied}) for cell in cells]

    def _fly(self, cells: list[Cell], episodes: Episodes, stage: str) -> list[Row]:
        rows = _fly(self._runner, cells, episodes, self._runner.workers)
        for row in rows:
            _report(row, self._question, self._target, stage)
        return rows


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
        joined.append(
            replace(rows[first], trained=False, trials=[Trial(episodes=scores, frames=trials[0].frames)])
        )
    return joined


def _report(row: Row, question: Question, target: Target, stage: str) -> None:
    coverages = row.scores("coverage")[0]
    fleet = titled(
        counted(row.settings["drones.count"], "drone"), {key: row.settings[key] for key in question.options}
    )
    log.info(
        f"{stage} {fleet}: mean coverage {coverages.mean():.1%}, met in {target.met(coverages)} of "
        f"{len(coverages)} missions"
    )


def _summary(
    row: Row, cell: Cell, pools: dict[str, int], target: Target, counts: range, limit: str | None
) -> dict[str, Any]:
    mission, coverages = cell.world.mission, row.scores("coverage")[0]
    frame = cell.world.frame
    recharge_s = mission.base.recharge_s if mission.base else 0
    charger_w = (
        mission.drones.battery_wh * (1 - mission.drones.reserve) * 3600 / recharge_s if recharge_s else 0
    )
    pools_and_power = pools | {"charging_kw": round(pools["chargers"] * charger_w / 1000, 2)}
    fleet = {
        "drones": mission.drones.count,
        **pools_and_power,
        "spares": pools["airframes"] - mission.drones.count,
        "altitude_m": mission.drones.altitude_m,
        "frequencies": mission.radio.frequencies,
        "missions": len(coverages),
        "share_met": share_with_bounds(target.met(coverages), len(coverages)),
        **{metric: row.estimate(metric).to_json() for metric in ("coverage", "energy_kj", "swaps")},
        "lowest_landing": float(row.scores("lowest_landing").min()),
        "unserved_by_cause": {cause: float(row.scores(f"lost_to_{cause}").mean()) for cause in CAUSES},
    }
    return {
        **{name: None if limit else fleet[name] for name in ("drones", *pools_and_power)},
        "limit": limit,
        "scenario": row.scenario,
        "base_xy_m": mission.base_xy_m.tolist(),
        "base_lat_lon": frame.from_metres(mission.base_xy_m)[0, ::-1].round(6).tolist() if frame else None,
        "target": vars(target),
        "recharge_min": recharge_s / 60,
        "searched_drones": [counts[0], counts[-1] if limit else mission.drones.count],
        "best": fleet,
        "same_tracks": cell.world.mobility.same_every_episode,
        "controller": cell.label,
        "models": {model.kind: model.name for model in cell.world.without_metrics.models},
    }
