"""A short fixed flight through a world. Its outcome says whether two rows met the same physics."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hoverbench.components.mission import Array, Mission, Rngs
from hoverbench.components.observation import Action
from hoverbench.components.source import is_built_in
from hoverbench.errors import InputError
from hoverbench.evaluation.metrics import Gauges
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.what_if import WhatIf
from hoverbench.simulation.world import World

Physics = dict[str, list[float]]  # for each thing recorded: its size, its mean, and a mean by position
_FLOWN_STEPS, _FLOWN_LINKS = 2_000, 50_000_000
_KEPT_STEPS, _KEPT_LINKS, _KEPT_USERS = 60, 1_000_000, 50
_SMOOTH = ("mobility", "channel", "energy")
# The rest hangs on thresholds, across which another processor may round a link.
_SMOOTH_TOLERANCE, _TOLERANCE = 1e-5, 1e-3


def record_flight(world: World, indices: Sequence[int] | None = None) -> dict[str, Array]:
    """What each stage gave on random actions, with episodes first. A stage comes after those that feed it."""
    if indices is None:  # someone else's model may have changed in only a few episodes
        built_in = all(map(is_built_in, world.without_metrics.models))
        indices = range(2 if built_in else max(2, world.batch_size))
    mission, episodes = world.mission, Episodes("test", indices)
    simulator, links = Simulator(world, episodes), len(mission.capacities) * mission.users.count
    flown = min(mission.steps, _FLOWN_STEPS, max(2, _FLOWN_LINKS // links))
    kept = np.linspace(flown, 1, min(flown, _KEPT_STEPS, max(2, _KEPT_LINKS // links))).round()
    whole, gauges = simulator.observe("oracle"), Gauges(simulator)
    users = slice(None, None, -(-mission.users.count // _KEPT_USERS))
    found: dict[str, list[Array]] = {}
    for action in _random_actions(mission, episodes.rngs(0, "controller"), flown):
        outcome = simulator.step(action)
        readings = {f"metric {name}": values for name, values in gauges.read(outcome.facts).items()}
        if simulator.step_count not in kept:
            continue
        own_rates = simulator.service.admission.rate_mbps
        for name, values in {
            "channel": np.log10(simulator.service.offers.gain[..., users] + 1e-30),
            "energy": outcome.energy_kj,
            "association": simulator.service.server + 1 + (0 if own_rates is None else own_rates),
            "objective": outcome.reward if outcome.drone_reward is None else outcome.drone_reward,
            **readings,
        }.items():
            found.setdefault(name, []).append(values)
    forecast = WhatIf(mission).serve(simulator.drone_xy_m[:, None], simulator.user_xy_m, simulator.active)
    return {
        "mobility": (whole.future_xy_m + 1) * whole.future_active[..., None],
        **{name: np.stack(values, axis=1) for name, values in found.items()},
        "what-if": np.log10(1 + forecast.sinr),
    }


def _random_actions(mission: Mission, rngs: Rngs, steps: int) -> Iterator[Action]:
    fleet = mission.drones
    moves_m = np.array([rng.normal(0, fleet.max_move_m, (steps, fleet.count, 2)) for rng in rngs])
    targets = {
        name: np.array([rng.uniform(low, high, (steps, fleet.count)) for rng in rngs])
        for name, (low, high) in mission.controls.items()
    }
    for step in range(steps):
        yield Action(moves_m[:, step], **{name: values[:, step] for name, values in targets.items()})


def differs(first: Array, second: Array) -> Array:
    """Beyond the rounding of float32 arithmetic."""
    tolerance = 1e-5 * max(float(np.abs(first).max()), 1e-30)
    mask: Array = ~(np.abs(first - second) <= tolerance)
    return mask


def summarise(flight: dict[str, Array]) -> Physics:
    physics = {}
    for name, recorded in flight.items():
        values = recorded.ravel().astype(np.float64)
        # Uneven weights notice values that merely changed places.
        weights = np.random.default_rng(0).choice([-1.0, 1.0], min(len(values), 10_007))
        by_position = values * np.resize(weights, len(values))
        physics[name] = [float(np.abs(values).mean()), float(values.mean()), float(by_position.mean())]
    return physics


def survey(world: World) -> Physics:
    return summarise(record_flight(world))


def disagreement(first: Physics, second: Physics) -> str | None:
    """The first stage in which they differ, among those that both recorded."""
    for name in (name for name in first if name in second):
        tolerance = _SMOOTH_TOLERANCE if name in _SMOOTH else _TOLERANCE
        if not np.allclose(
            first[name], second[name], rtol=0, atol=tolerance * max(first[name][0], second[name][0])
        ):
            return name
    return None


def newest(oldest_first: Iterable[Physics]) -> Physics:
    return {name: figures for physics in oldest_first for name, figures in physics.items()}


def require_repeatable(world: World, first: dict[str, Array]) -> None:
    """Flies again, and refuses the model that gives another world this time."""
    for stage, again in record_flight(world).items():
        if differs(first[stage], again).any():
            raise unrepeatable(world, stage)


def unrepeatable(world: World, stage: str) -> InputError:
    kind = "channel" if stage == "what-if" else stage
    culprit = next((f"{kind} '{model.name}'" for model in world.models if model.kind == kind), stage)
    return InputError(
        f"{culprit} gave two different worlds for the same seed, so controllers cannot be compared on it. "
        "Draw random numbers only from `rngs`, keep state inside start(), "
        "and do not change its files during a run"
    )
