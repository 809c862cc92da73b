"""The trials of a search over one controller's parameters, on validation episodes."""

import math
from dataclasses import dataclass
from typing import Any

from hoverbench.results.rows import counted


@dataclass
class Attempt:
    """One setting of the parameters, scored."""

    number: int
    controller: str  # as -c takes it
    parameters: dict[str, Any]  # those that are searched
    reward: float | None  # None if it failed
    error: str | None = None
    train_steps: int = 0  # of all its seeds


@dataclass
class Tuning:
    scenario: str
    episodes: int
    attempts: list[Attempt]

    @property
    def ranked(self) -> list[Attempt]:
        """Best first. The earlier wins a tie."""
        return sorted(self.attempts, key=lambda one: math.inf if one.reward is None else -one.reward)

    @property
    def best(self) -> Attempt:
        return self.ranked[0]

    @property
    def controller(self) -> str:
        """The winner, as -c and `hb.run` take it."""
        return self.best.controller

    def to_json(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario,
            "split": "validation",
            "episodes": self.episodes,
            "controller": self.controller,
            "best": vars(self.best),
            "trials": [vars(attempt) for attempt in self.attempts],
        }


def budget_note(scenario: str, attempts: list[Attempt]) -> str:
    steps = sum(attempt.train_steps for attempt in attempts)
    return f"tuned on {scenario} in {counted(len(attempts), 'trial')}" + (
        f" of {steps:,} training steps in all" if steps else ""
    )
