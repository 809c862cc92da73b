"""The rules that every component must keep, each tested and explained in its author's terms."""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hoverbench.components.failures import describe_failure
from hoverbench.components.kinds import Channel, Component, Controller, Energy, Mobility
from hoverbench.components.learner import Learner
from hoverbench.components.mission import Array, Links
from hoverbench.components.observation import Observation
from hoverbench.errors import ContractError
from hoverbench.evaluation.checkpoint import Checkpoint
from hoverbench.evaluation.fairness import UNREPEATABLE, differs, record, replay, require_local
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench.evaluation.training import train
from hoverbench.simulation import kernels
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.training_ground import TrainingGround
from hoverbench.simulation.what_if import WhatIf
from hoverbench.simulation.world import World

_BATCH = Episodes("validation", range(3))
Probe = Callable[
    [Sequence[int]], Array
]  # a component's output on some episodes of _BATCH, with episodes first


@dataclass
class Finding:
    rule: str
    problem: str | None = None  # None when the rule is kept
    note: str = ""


def examine(component: Component, world: World) -> Iterator[Finding]:
    """`world` holds the component, if it is a model."""
    first = Finding("shapes and finite values")
    try:
        pilot, learner = None, None
        if isinstance(component, Learner):
            learner = _briefly(component, world)
            trained = train(world, learner, 0)
            pilot = Pilot(learner, trained.weights)
        elif isinstance(component, Controller):
            pilot = Pilot(component)
        probe = _controller_probe(world, pilot) if pilot else _model_probe(world, component)
        reference = probe(_BATCH.indices)
        started = time.perf_counter()
        again = probe(_BATCH.indices)
        first.note = (
            f"a step costs {(time.perf_counter() - started) * 1e6 / again.shape[1] / len(_BATCH):.1f} us"
        )
        first.note += f" for each episode, in a batch of {len(_BATCH)}"
    except (Exception, SystemExit) as error:
        yield Finding(first.rule, describe_failure(error)[0])
        return
    yield first
    yield Finding("same seed, same result", UNREPEATABLE if differs(reference, again).any() else None)
    rules: dict[str, Callable[[], None]] = {
        "no state leaks between runs": lambda: _require_no_leak(probe, reference),
        "episodes of a batch are independent": lambda: _require_independent(probe, reference),
    }
    if pilot and pilot.controller.sees == "local":
        rules["a local move ignores other drones' rows"] = lambda: require_local(world, pilot)
    if learner:
        rules["a checkpoint scores the same after loading"] = lambda: _require_loadable(world, learner)
        rules["resumed training equals unbroken training"] = lambda: _require_resumable(
            world, learner, trained
        )
    for rule, test in rules.items():
        try:
            test()
            yield Finding(rule)
        except (Exception, SystemExit) as error:
            yield Finding(rule, describe_failure(error)[0])


def _require_no_leak(probe: Probe, reference: Array) -> None:
    probe(range(2, -1, -1))
    if differs(reference, probe(_BATCH.indices)).any():
        raise ContractError(
            "the result changed after other episodes had run. "
            "Keep state inside start(), not on the class or module"
        )


def _require_independent(probe: Probe, reference: Array) -> None:
    for k in _BATCH.indices:
        if differs(reference[k : k + 1], probe(range(k, k + 1))).any():
            raise ContractError(
                f"episode {k} gives one result alone and another in a batch. "
                "Do not reduce over axis 0, and use rngs[b] for episode b only"
            )


def _controller_probe(world: World, pilot: Pilot) -> Probe:
    seen = record(world, pilot, _BATCH)

    def probe(indices: Sequence[int]) -> Array:
        return replay(world, pilot, Episodes("validation", indices), (_select(obs, indices) for obs in seen))

    return probe


def _select(obs: Observation, indices: Sequence[int]) -> Observation:
    chosen = copy.copy(obs)
    vars(chosen).update({name: value[list(indices)] for name, value in vars(obs).items() if name != "step"})
    return chosen


def _model_probe(world: World, model: Component) -> Probe:
    mission, seed, simulator = world.mission, world.scenario.evaluation.seed, Simulator(world, _BATCH)
    moves_m = np.random.default_rng(0).normal(
        0, mission.drones.max_move_m, (mission.steps, *simulator.drone_xy_m.shape)
    )
    places = []
    for move_m in moves_m:  # the simulator itself checks the shapes and values
        simulator.step(move_m)
        places.append((simulator.drone_xy_m, simulator.user_xy_m))
    WhatIf(mission).serve(simulator.drone_xy_m[:, None], simulator.user_xy_m)

    def probe(indices: Sequence[int]) -> Array:
        episodes, rows = Episodes("validation", indices), list(indices)
        if isinstance(model, Mobility):
            tracks = model.start(mission, episodes.rngs(seed, "users"))
            active = 1.0 if tracks.active is None else tracks.active[..., None]
            return np.array((tracks.xy_m + 1) * active)
        if isinstance(model, Channel):
            gain = model.start(mission, episodes.rngs(seed, "channel"))
            ends = [(drones[rows], users[rows]) for drones, users in places]
            gains = [gain(Links(*end, kernels.ground_m2(*end), mission.height_gap_m)) + 1e-38 for end in ends]
            return np.log10(np.stack(gains, axis=1))
        assert isinstance(model, Energy)
        airspeeds_mps = np.abs(np.sin(moves_m[..., 0][:, rows])) * mission.drones.speed_mps
        powers_w = np.stack([model.level_power_w(mission, step) for step in airspeeds_mps], axis=1)
        if (
            powers_w.shape != airspeeds_mps.swapaxes(0, 1).shape
            or not (np.isfinite(powers_w) & (powers_w >= 0)).all()
        ):
            raise ContractError(
                "level_power_w must give a finite power of 0 or more for each airspeed, in its shape"
            )
        return powers_w

    return probe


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
        learner.trainer(TrainingGround(world, 2)).update(
            0, 0.0
        )  # overwrites anything kept outside the weights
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
    for name, array in unbroken.state.items():
        if not np.array_equal(array, resumed.state.get(name, np.nan)):
            raise ContractError(
                f"'{name}' differs after a resume. Seed everything from ground.seed, "
                "and have state() and restore() cover the optimiser and every random generator"
            )
