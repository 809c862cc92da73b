"""The rules that every component must keep, each tested and explained in its author's terms."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hoverbench.components.failures import describe_failure
from hoverbench.components.kinds import Channel, Component, Controller, Energy
from hoverbench.components.learner import Learner
from hoverbench.components.mission import Array, Links, Mission
from hoverbench.errors import ContractError
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.conduct import DEPENDENT, UNREPEATABLE, Recording
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench.evaluation.survey import differs, record_flight
from hoverbench.evaluation.training import train
from hoverbench.scenario.levels import LEVELS
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.training_ground import TrainingGround
from hoverbench.simulation.world import World

_BATCH = Episodes("validation", range(3))
Probe = Callable[[Sequence[int]], Array]  # a component's output on some of _BATCH, with episodes first


@dataclass
class Finding:
    rule: str
    problem: str | None = None  # None when the rule is kept
    note: str = ""


def examine(component: Component, world: World) -> Iterator[Finding]:
    """`world` holds the component, if it is a model."""
    first = Finding("shapes and finite values")
    try:
        probe, rules = _prepare(component, world)
        reference = probe(_BATCH.indices)
        started = time.perf_counter()
        again = probe(_BATCH.indices)
        step_us = (time.perf_counter() - started) * 1e6 / again.shape[1] / len(_BATCH)
        first.note = f"a step costs {step_us:.1f} us for each episode, in a batch of {len(_BATCH)}"
    except (Exception, SystemExit) as error:
        yield Finding(first.rule, describe_failure(error)[0])
        return
    yield first
    yield Finding("same seed, same result", UNREPEATABLE if differs(reference, again).any() else None)
    rules = {"no state leaks between runs": partial(_require_no_leak, probe, reference), **rules}
    for rule, test in rules.items():
        try:
            test()
            yield Finding(rule)
        except (Exception, SystemExit) as error:
            yield Finding(rule, describe_failure(error)[0])


def _prepare(component: Component, world: World) -> tuple[Probe, dict[str, Callable[[], None]]]:
    """How to get the component's output, and the rules of its kind."""
    independent = "episodes of a batch are independent"
    if not isinstance(component, Controller):
        if isinstance(component, Energy):
            _require_powers(component, world.mission)

        stage = f"metric {component.name}" if component.kind == "metric" else component.kind

        def probe(indices: Sequence[int]) -> Array:
            return record_flight(world, indices)[stage]

        model_rules: dict[str, Callable[[], None]] = {independent: partial(_require_independent, probe)}
        if isinstance(component, Channel | Energy) and vars(type(component)).get("handles_varying_height"):
            model_rules["it follows each drone's own height"] = partial(
                _require_heights, component, world.mission
            )
        return probe, model_rules
    pilot, training = Pilot(component), {}
    if isinstance(component, Learner):
        learner = _briefly(component, world)
        trained = train(world, learner, 0)
        pilot = Pilot(learner, trained.weights)
        training = {
            "a checkpoint scores the same after loading": partial(_require_loadable, world, learner),
            "resumed training equals unbroken training": partial(_require_resumable, world, learner, trained),
        }
    recording = Recording(world, pilot)
    rules: dict[str, Callable[[], None]] = {independent: recording.require_independent}
    if LEVELS[component.sees].own_row_only:
        rules["a local move ignores other drones' rows"] = recording.require_local
    return recording.replay, rules | training


def _require_no_leak(probe: Probe, reference: Array) -> None:
    probe(range(2, -1, -1))
    if differs(reference, probe(_BATCH.indices)).any():
        raise ContractError(
            "the result changed after other episodes had run. "
            "Keep state inside start(), not on the class or module"
        )


def _require_independent(probe: Probe) -> None:
    together = probe(_BATCH.indices)
    if any(differs(together[k : k + 1], probe([k])).any() for k in _BATCH.indices):
        raise ContractError(DEPENDENT)


def _require_powers(model: Energy, mission: Mission) -> None:
    """In still air, a flight meets only two airspeeds."""
    airspeeds_mps = np.linspace(0, mission.drones.speed_mps, 12).reshape(3, 4)
    powers_w = np.asarray(model.level_power_w(mission, airspeeds_mps))
    if powers_w.shape != airspeeds_mps.shape or not (np.isfinite(powers_w) & (powers_w >= 0)).all():
        raise ContractError(
            "level_power_w must give a power for each airspeed, in its shape, "
            "and no NaN, infinite or negative power"
        )


def _require_heights(model: Channel | Energy, mission: Mission) -> None:
    """A drone that has climbed to a height must fare as one that started there."""
    height_m = 1.25 * mission.drones.altitude_m
    higher = replace(mission, drones=mission.drones.model_copy(update={"altitude_m": height_m}))
    found: list[Any]
    expected: list[Any]
    if isinstance(model, Energy):
        speeds_mps = np.array([[0, mission.drones.speed_mps]])
        heights = {"altitude_m": np.full((1, 2), height_m)}
        found = [model.level_power_w(mission, speeds_mps, **heights), model.climb_power_w(mission, **heights)]
        expected = [model.level_power_w(higher, speeds_mps), model.climb_power_w(higher)]
    else:
        drone_xy_m = np.zeros((1, 1, 2))
        user_xy_m = np.linspace(0, mission.area_m, 20, dtype=np.float32)[None]
        fixed = Links(drone_xy_m, user_xy_m, np.square(user_xy_m).sum(2)[None], higher.height_gap_m)
        varying = replace(fixed, height_gap_m=np.full((1, 1, 1), higher.height_gap_m, np.float32))
        found, expected = [model.loss_db(mission, varying)], [model.loss_db(higher, fixed)]
    if not all(np.allclose(first, second, rtol=1e-5) for first, second in zip(found, expected, strict=True)):
        source = "the argument altitude_m" if isinstance(model, Energy) else "links.height_gap_m"
        raise ContractError(
            f"it declares handles_varying_height, so it must take heights from {source}, not the mission"
        )


def _briefly(learner: Learner, world: World) -> Learner:
    """The same learner with a budget of two updates."""
    steps = 2 * learner.trainer(TrainingGround(world, 0)).steps_per_update
    return type(learner)(
        **learner.model_dump() | {"train_steps": steps, "validations": 2, "validation_episodes": 2}
    )


def _require_loadable(world: World, learner: Learner) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint.safetensors")
        before = evaluate(world, Pilot(learner, train(world, learner, 1, path).weights), _BATCH).episodes[
            "reward"
        ]
        # This overwrites anything kept outside the weights.
        learner.trainer(TrainingGround(world, 2)).update(0, 0.0)
        loaded = Pilot(type(learner)(**learner.model_dump()), Checkpoint.load(path).weights)
        after = evaluate(world, loaded, _BATCH).episodes["reward"]
    if (before != after).any():
        raise ContractError(
            f"the mean reward was {before.mean():.2f}, and {after.mean():.2f} after loading. "
            "Return from weights() all that policy() uses, normalisers included"
        )


def _require_resumable(world: World, learner: Learner, unbroken: Checkpoint) -> None:
    def stop(*_: object) -> None:
        raise InterruptedError

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoint.safetensors")
        with suppress(InterruptedError):
            train(world, learner, 0, path, stop)
        resumed = train(world, learner, 0, path)
    expected, found = _outcome(unbroken), _outcome(resumed)
    for name, array in expected.items():
        if not np.array_equal(array, found.get(name, np.nan)):
            raise ContractError(
                f"{name} differs after a resume. Seed everything from ground.seed, "
                "and have state() and restore() cover the weights, the optimiser and every random generator"
            )


def _outcome(run: Checkpoint) -> dict[str, Any]:
    """More than the state, which is equal in two runs if it leaves out what differs."""
    return {
        **{f"'{name}'": array for name, array in run.state.items()},
        **{f"the weights' '{name}'": array for name, array in run.weights.items()},
        "the reward on validation episodes": [point["validation_reward"] for point in run.curve],
    }
