"""The file that the regression gate compares with: what was run, and each episode's scores."""

import json
import os
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hoverbench.components.columns import CORE_COLUMNS
from hoverbench.errors import InputError
from hoverbench.files import map_paths, read_bytes, write_atomic
from hoverbench.results.rows import Row
from hoverbench.running.grid import Cell
from hoverbench.scenario.loading import bundled_names
from hoverbench.scenario.parameters import Parameters
from hoverbench.scenario.schema import Spec
from hoverbench.scenario.sourced import Origin, SourcedValues

GATED = ("coverage", "energy_kj", "reward")
_UNGATED = ("objective", "lowest_landing")  # the reward holds the one, and the rules guarantee the other


def gated_metrics(row: Row) -> list[str]:
    return [*GATED, *(name for name in row.columns if name not in CORE_COLUMNS and name not in _UNGATED)]


class Entry(Parameters):
    scenario: str
    settings: dict[str, Any]
    controller: Spec
    """Only the parameters that were given, so that a changed default is gated like changed code."""
    label: str
    fingerprint: str
    identity: dict[str, Any]
    scores: dict[str, list[list[float]]]
    """By metric, training seed and episode."""
    luck: dict[str, float] = Field({})
    """By metric, how much an episode of a fixed controller changes with other random numbers."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        shapes = {(len(matrix), len(line)) for matrix in self.scores.values() for line in matrix or [[]]}
        if not self.scores.keys() >= set(GATED) or shapes != {
            (self.seeds, self.identity.get("evaluation.episodes"))
        }:
            raise ValueError("its scores are incomplete")
        return self

    @property
    def seeds(self) -> int:
        return len(self.scores[GATED[0]])


class Baseline(Parameters):
    format: Literal[1, 2]  # 2 adds `luck`
    tolerance: float = Field(ge=0, le=1)
    folder: str
    """Where the entries' relative paths start, from the baseline's own folder."""
    entries: list[Entry] = Field(min_length=1)

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        if not path.exists():
            raise InputError(f"there is no baseline {path}; record one with --update SCENARIO -c CONTROLLER")
        try:
            values = json.loads(read_bytes(path))
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}: damaged, or not a baseline ({error}); restore it, or delete it and record anew"
            ) from None
        return SourcedValues(
            {}, {(): Origin(f"{path} is damaged, newer than this hoverbench, or not a baseline")}
        ).validate(cls, values)

    def save(self, path: Path) -> None:
        """One line for each entry, so that a diff shows which ones changed."""
        head = json.dumps(self.model_dump(exclude={"entries"}))[:-1]
        entries = ",\n".join(json.dumps(entry.model_dump(), separators=(",", ":")) for entry in self.entries)
        write_atomic(path, f'{head}, "entries": [\n{entries}\n]}}\n')


def make_entry(cell: Cell, row: Row, redrawn: Row | None, folder: Path) -> Entry:
    """`redrawn` is the same controller with other random numbers. Paths are stored from `folder`."""

    def relative(path: Path | str) -> str:
        return Path(os.path.relpath(path, folder)).as_posix()

    return Entry(
        scenario=cell.reference
        if cell.reference in bundled_names()
        else relative(cell.start / cell.reference),
        settings=row.settings,
        controller={"name": row.name, **map_paths(cell.controller.model_dump(exclude_unset=True), relative)},
        label=row.controller,
        fingerprint=row.fingerprint,
        identity=row.identity,
        scores={
            metric: [[float(f"{x:.8g}") for x in line] for line in row.scores(metric)]
            for metric in gated_metrics(row)
        },
        luck={
            metric: float(f"{np.sqrt(np.mean((row.scores(metric) - redrawn.scores(metric)) ** 2)):.4g}")
            for metric in gated_metrics(row)
            if redrawn
        },
    )
