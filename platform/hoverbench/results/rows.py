"""One controller on one world: the row of a leaderboard, and its stored form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hoverbench.components.mission import Array
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.evaluation.metrics import METRICS
from hoverbench.results.statistics import Estimate, difference, estimate
from hoverbench.scenario.options import spell

FORMAT = 1
_ENOUGH_SEEDS = 5
_STORED = ("seed", "curve", "train_steps", "train_s", "score_s", "error", "traceback", "reads", "run_id")


def titled(scenario: str, settings: dict[str, Any]) -> str:
    changes = ", ".join(f"{key}={spell(value)}" for key, value in settings.items())
    return f"{scenario} [{changes}]" if changes else scenario


@dataclass
class Row:
    scenario: str
    description: str
    settings: dict[str, Any]  # from --set and --sweep
    fingerprint: str
    identity: dict[str, Any]  # what the fingerprint covers
    controller: str  # its name, and any parameters that differ from the defaults
    name: str
    parameters: dict[str, Any]
    sees: str
    trained: bool  # here, as opposed to fixed or loaded from a checkpoint
    same_tracks: bool
    model_code: dict[str, str]  # digests of the code of models from other packages
    provenance: dict[str, Any]  # command, versions and git commit
    trials: list[Trial] = field(default_factory=list)
    run_id: str | None = None

    @property
    def title(self) -> str:
        return titled(self.scenario, self.settings)

    @property
    def error(self) -> str | None:
        """One failed seed fails the row: dropping it would flatter the learner."""
        failed = next((trial for trial in self.trials if trial.error), None)
        return f"seed {failed.seed}: " * self.trained + str(failed.error) if failed else None

    def scores(self, metric: str) -> Array:
        """(training seeds, episodes)."""
        return np.array([trial.episodes[metric] for trial in self.trials])

    def estimate(self, metric: str) -> Estimate:
        return _honest(estimate(self.scores(metric)), self)

    def compare(
        self, other: "Row", metric: str, how: Callable[[Array, Array], Estimate] = difference
    ) -> Estimate:
        return _honest(how(self.scores(metric), other.scores(metric)), self, other)

    @property
    def single_seed(self) -> bool:
        return self.trained and len(self.trials) == 1

    @property
    def training(self) -> tuple[int, float]:
        """World steps and seconds, for one seed."""
        return max(t.train_steps for t in self.trials), sum(t.train_s for t in self.trials) / len(self.trials)

    @property
    def notes(self) -> list[str]:
        if self.error:
            return [f"failed: {self.error}"]
        (steps, seconds), seeds = self.training, len(self.trials)
        notes = ["a reference, not ranked"] * (self.sees == "oracle")
        if steps:
            saved = "" if self.trained else "saved policy, "
            notes.append(f"{saved}{seeds} seed{'s' * (seeds > 1)} x {steps:,} steps in {seconds:.0f} s")
            notes += ["trained and tested on the same tracks"] * (self.same_tracks and self.trained)
        if (self.trained or seeds > 1) and seeds < _ENOUGH_SEEDS:
            notes.append("too few seeds for an interval" if seeds == 1 else "too few seeds for a close call")
        return notes

    def summary(self) -> dict[str, Any]:
        """The row of `--json`."""
        shown = ("scenario", "settings", "fingerprint", "controller", "sees", "run_id")
        summary = {key: getattr(self, key) for key in shown}
        summary |= {"episodes": self.identity["evaluation.episodes"], "seeds": len(self.trials)}
        if self.error:
            return summary | {"status": "failed", "error": self.error, "metrics": {}}
        steps, seconds = self.training
        return summary | {
            "status": "ok",
            "metrics": {metric: self.estimate(metric).to_json() for metric in METRICS},
            **({"train_steps": steps, "train_s": seconds} if steps else {}),
            "notes": self.notes,
        }

    def to_stored(self) -> dict[str, Any]:
        trials = [
            {key: getattr(trial, key) for key in _STORED}
            | {
                part: {k: v.tolist() for k, v in getattr(trial, part).items()}
                for part in ("episodes", "timeline")
            }
            for trial in self.trials
        ]
        return {"format": FORMAT, **vars(self), "trials": trials}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Row":
        if stored.pop("format") != FORMAT:
            raise InputError("it holds results in a format that needs a newer hoverbench")
        for trial in stored["trials"]:
            for part in ("episodes", "timeline"):
                trial[part] = {key: np.array(values, np.float64) for key, values in trial[part].items()}
        stored["trials"] = [Trial(**trial) for trial in stored["trials"]]
        return cls(**stored)


def _honest(found: Estimate, *rows: Row) -> Estimate:
    """One training run says nothing about the next one, so it has no interval."""
    return Estimate(found.mean, ()) if any(row.single_seed for row in rows) else found
