"""Flying a controller through episodes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hoverbench.components.kinds import Controller
from hoverbench.components.learner import Arrays, Learner
from hoverbench.components.mission import Array
from hoverbench.components.observation import Act, Action, Observation
from hoverbench.errors import ContractError
from hoverbench.evaluation.metrics import TIMELINES, Tally
from hoverbench.simulation.frames import Frame, take_frame
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Outcome, Simulator
from hoverbench.simulation.world import World

_MOST_FRAMES = 120
_WARM_UP_CALLS = 2  # in which a controller may still be compiling


@dataclass(frozen=True)
class Pilot:
    """A controller that is ready to fly: for a learner, that includes its weights."""

    controller: Controller
    weights: Arrays | None = None
    redrawn: bool = False  # with other random numbers, to measure the controller's own luck

    def start(self, world: World, episodes: Episodes) -> Act:
        rngs = episodes.rngs(world.scenario.evaluation.seed, "redrawn" if self.redrawn else "controller")
        if isinstance(self.controller, Learner) and self.weights is not None:
            weights = {name: array.copy() for name, array in self.weights.items()}
            act = self.controller.policy(world.mission, weights, rngs)
        else:
            act = self.controller.start(world.mission, rngs)
        if not callable(act):
            raise ContractError(f"start() must return a function of the observation, not {act!r:.60}")
        return act


@dataclass
class Scores:
    episodes: dict[str, Array]  # by metric, (episodes,)
    timeline: dict[str, Array]  # by metric, the mean at each step, (steps,)
    frames: list[Frame]  # of the first episode
    decide_ms: float  # the controller's time for one step of one episode


class _Stopwatch:
    def __init__(self) -> None:
        self._calls: list[tuple[float, int]] = []  # the seconds and episodes of each

    def timed(self, act: Act, episodes: int) -> Act:
        def timed_act(obs: Observation) -> Array | Action:
            started = time.perf_counter()
            action = act(obs)
            self._calls.append((time.perf_counter() - started, episodes))
            return action

        return timed_act

    @property
    def mean_ms(self) -> float:
        seconds, decisions = np.sum(self._calls[_WARM_UP_CALLS:] or self._calls[-1:], axis=0)
        return float(f"{1000 * seconds / decisions:.3g}")


def fly(simulator: Simulator, act: Act, pilot: Pilot) -> Iterator[Outcome]:
    while not simulator.done:
        yield simulator.step(act(simulator.observe(pilot.controller.sees)))


def mean_reward_and_served(world: World, pilot: Pilot, episodes: Episodes) -> tuple[float, float]:
    """As `evaluate` gives them, without the cost of its other metrics."""
    rewards, served = [], []
    for batch in episodes.batches(world.batch_size):
        outcomes = fly(Simulator(world, batch), pilot.start(world, batch), pilot)
        steps = np.stack([(outcome.reward, outcome.served) for outcome in outcomes], axis=2, dtype=np.float64)
        reward_total, served_total = steps.sum(2)
        rewards.append(reward_total)
        served.append(served_total / world.mission.steps)
    return float(np.concatenate(rewards).mean()), float(np.concatenate(served).mean())


def evaluate(world: World, pilot: Pilot, episodes: Episodes, batch_size: int | None = None) -> Scores:
    """Memory grows with the number of episodes only by their scores."""
    steps = world.mission.steps
    stride = -(-steps // _MOST_FRAMES)
    batches: list[dict[str, Array]] = []
    timeline = {key: np.zeros(steps) for key in TIMELINES}
    frames: list[Frame] = []
    stopwatch = _Stopwatch()
    for batch in episodes.batches(batch_size or world.batch_size):
        simulator = Simulator(world, batch)
        tally = Tally(simulator)
        frames = frames or [take_frame(simulator)]
        for outcome in fly(simulator, stopwatch.timed(pilot.start(world, batch), len(batch)), pilot):
            tally.add(outcome)
            if not batches and (simulator.step_count % stride == 0 or simulator.done):
                frames.append(take_frame(simulator))
        batches.append(tally.scores())
        for key, mean in timeline.items():
            mean += tally.by_step(key).sum(0) / len(episodes)
    return Scores(
        {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]},
        timeline,
        frames,
        stopwatch.mean_ms,
    )
