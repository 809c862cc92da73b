"""One controller on one world: the row of a leaderboard, and its stored form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from hoverbench.components.columns import CORE_COLUMNS, Column
from hoverbench.components.mission import Array
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.evaluation.survey import Physics
from hoverbench.files import digest
from hoverbench.results.statistics import Estimate, difference, estimate
from hoverbench.scenario.levels import LEVELS, Level
from hoverbench.scenario.options import spell

FORMAT = 2
_STORED = (
    "seed",
    "curve",
    "train_steps",
    "train_s",
    "score_s",
    "decide_ms",
    "physics",
    "error",
    "traceback",
    "run_id",
)
SAME_TRACKS = "trained and tested on the same tracks"
_FOUND_ON_READING = ("outdated", "later_failure", "experiment_id", "logged_ms")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"


def spelt(settings: dict[str, Any]) -> str:
    return ", ".join(f"{key}={spell(value)}" for key, value in settings.items())


def titled(scenario: str, settings: dict[str, Any]) -> str:
    return f"{scenario} [{spelt(settings)}]" if settings else scenario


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
    sees: Level
    trained: bool  # here, as opposed to fixed or loaded from a checkpoint
    provenance: dict[str, Any]  # command, versions and git commit
    trials: list[Trial] = field(default_factory=list)
    columns: dict[str, Column] = field(default_factory=dict)  # the metrics that it has
    caveats: list[str] = field(default_factory=list)
    owner: str = ""  # who ran it, from which file; empty for a built-in controller
    source: str = ""  # a digest of the code of someone else's controller
    command: str = ""  # that scores this row again
    run_id: str | None = None
    experiment_id: str | None = None
    logged_ms: int = 0
    outdated: str | None = None  # what in its world has changed since
    later_failure: str | None = None  # of an attempt to score it again

    @property
    def status(self) -> Literal["ok", "outdated", "failed"]:
        if self.error:
            return "failed"
        return "outdated" if self.outdated else "ok"

    @property
    def is_ranked(self) -> bool:
        return self.status == "ok" and LEVELS[self.sees].ranked

    @property
    def key(self) -> str:
        """Names the row in an address. It outlasts a repeat of the run."""
        return digest([self.name, self.parameters, self.owner])[:8]

    @property
    def physics(self) -> Physics:
        return self.trials[0].physics

    @property
    def title(self) -> str:
        return titled(self.scenario, self.settings)

    @property
    def error(self) -> str | None:
        """One failed seed fails the row: dropping it would flatter the learner."""
        failed = next((trial for trial in self.trials if trial.error), None)
        if failed is None:
            return None
        return f"seed {failed.seed}: {failed.error}" if self.trained else failed.error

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
    def learned(self) -> bool:
        """Trained for this row, or flown from a checkpoint."""
        return self.trained or self.training_steps > 0

    @property
    def single_seed(self) -> bool:
        return self.learned and len(self.trials) == 1

    @property
    def training_steps(self) -> int:
        return max(trial.train_steps for trial in self.trials)

    @property
    def training_s(self) -> float:
        """For one seed."""
        return sum(trial.train_s for trial in self.trials) / len(self.trials)

    @property
    def decide_ms(self) -> float | None:
        """The controller's time for one step of one episode. Version 0.1 did not record it."""
        times_ms = [trial.decide_ms for trial in self.trials if trial.decide_ms is not None]
        return float(f"{np.mean(times_ms):.3g}") if times_ms else None

    @property
    def notes(self) -> list[str]:
        if self.error:
            return [f"failed: {self.error}"]
        notes = []
        if self.outdated:
            notes.append(f"outdated: its {self.outdated} has changed since; refresh it with: {self.command}")
        if self.later_failure:
            notes.append(f"a later run failed: {self.later_failure}")
        if not LEVELS[self.sees].ranked:
            notes.append("a reference, not ranked")
        if self.learned:
            origin = "" if self.trained else "saved policy, "
            budget = f"{counted(len(self.trials), 'seed')} x {self.training_steps:,} steps"
            notes.append(f"{origin}{budget} in {self.training_s:.0f} s")
        if self.single_seed:
            notes.append("one seed gives no interval")
        return notes + self.caveats

    def summary(self) -> dict[str, Any]:
        """The row of `--json`."""
        shown = ("scenario", "settings", "fingerprint", "controller", "sees", "run_id", "status")
        summary = {key: getattr(self, key) for key in shown}
        summary |= {"episodes": self.identity["evaluation.episodes"], "seeds": len(self.trials)}
        if self.error:
            return summary | {"error": self.error, "metrics": {}}
        summary |= {
            "metrics": {metric: self.estimate(metric).to_json() for metric in self.columns},
            "notes": self.notes,
            "decide_ms": self.decide_ms,
        }
        if self.learned:
            summary |= {"train_steps": self.training_steps, "train_s": self.training_s}
        if self.outdated:
            summary["refresh"] = self.command
        if self.later_failure:
            summary["later_failure"] = self.later_failure
        return summary

    def to_stored(self) -> dict[str, Any]:
        trials = [
            {key: getattr(trial, key) for key in _STORED}
            | {
                part: {k: v.tolist() for k, v in getattr(trial, part).items()}
                for part in ("episodes", "timeline")
            }
            for trial in self.trials
        ]
        kept = {key: value for key, value in vars(self).items() if key not in _FOUND_ON_READING}
        columns = {name: vars(column) for name, column in self.columns.items()}
        return {"format": FORMAT, **kept, "columns": columns, "trials": trials}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Row":
        if stored["format"] == 1:
            _upgrade_from_1(stored)
        if stored.pop("format") != FORMAT:
            raise InputError("it holds results in a format that needs a newer hoverbench")
        for trial in stored["trials"]:
            for part in ("episodes", "timeline"):
                trial[part] = {key: np.array(values, np.float64) for key, values in trial[part].items()}
        stored["trials"] = [Trial(**trial) for trial in stored["trials"]]
        stored["columns"] = {name: Column(**column) for name, column in stored["columns"].items()}
        return cls(**stored)


def _upgrade_from_1(stored: dict[str, Any]) -> None:
    stored["format"], stored["caveats"] = 2, []
    scored = stored["trials"][0]["episodes"]
    stored["columns"] = {name: vars(column) for name, column in CORE_COLUMNS.items() if name in scored}
    if stored.pop("same_tracks") and any(trial["train_steps"] for trial in stored["trials"]):
        stored["caveats"].append(SAME_TRACKS)
    if models := stored.pop("model_code"):
        stored["caveats"].append(
            f"scored by version 0.1, which did not record how {' and '.join(models)} behaved"
        )
    for trial in stored["trials"]:
        del trial["reads"]


def _honest(found: Estimate, *rows: Row) -> Estimate:
    """One training run says nothing about the next one, so it has no interval."""
    return Estimate(found.mean, ()) if any(row.single_seed for row in rows) else found
