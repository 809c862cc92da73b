"""The regression gate. A loss counts only if it is both larger than a tolerance and beyond noise."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hoverbench.components.learner import Learner
from hoverbench.errors import InputError
from hoverbench.results.gate import Verdict, judge
from hoverbench.results.rows import titled
from hoverbench.workflows.baseline import GATED, Baseline, Entry, make_entries
from hoverbench.workflows.grid import Cell, Choice, make_cells
from hoverbench.workflows.runner import Runner

TOLERANCE, SEEDS = 0.005, 5


def record(
    path: Path,
    runner: Runner,
    scenarios: Sequence[str],
    controllers: Sequence[Choice] = (),
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    tolerance: float | None = None,
    keep: bool = False,
    start: Path = Path(),
) -> Baseline:
    """Without scenarios, records the baseline's own entries again. With `keep`, adds to those there.

    Relative paths among the arguments begin at `start`.
    """
    # Loading first also keeps a slip of the hand from overwriting some other file.
    old = Baseline.load(path) if path.exists() or not scenarios else None
    here = path.resolve().parent
    folder = here / old.folder if old and (keep or not scenarios) else start
    if scenarios:
        if folder.resolve() != start.resolve():
            raise InputError(f"add to {path} from the folder in which it was recorded, {folder.resolve()}")
        plan = [
            (_shortened(cell), SEEDS if seeds is None else seeds)
            for cell in make_cells(runner.registry, scenarios, controllers, settings, folder=start)
        ]
    else:
        plan = [
            (_cell(entry, runner, folder), entry.seeds if seeds is None else seeds)
            for entry in (old.entries if old else ())
        ]
    cells, rows = [cell for cell, _ in plan], runner.run_or_stop(*zip(*plan, strict=True))
    entries = [*(old.entries if old and keep else ()), *make_entries(cells, rows, folder)]
    baseline = Baseline(
        format=1,
        tolerance=tolerance if tolerance is not None else old.tolerance if old else TOLERANCE,
        folder=Path(os.path.relpath(folder, here)).as_posix(),
        entries=list(
            {(entry.scenario, repr(entry.settings), entry.label): entry for entry in entries}.values()
        ),
    )
    baseline.save(path)
    kept = {(entry.scenario, entry.label) for entry in baseline.entries}
    if dropped := [
        f"{e.scenario} {e.label}" for e in (old.entries if old else ()) if (e.scenario, e.label) not in kept
    ]:
        print(f"warning: no longer gated: {', '.join(dropped)}. --add keeps other entries", file=sys.stderr)
    return baseline


def regress(path: Path, runner: Runner, tolerance: float | None = None) -> list[Verdict]:
    baseline = Baseline.load(path)
    folder, tolerance = (
        path.resolve().parent / baseline.folder,
        baseline.tolerance if tolerance is None else tolerance,
    )
    verdicts, plan = [], []
    for entry in baseline.entries:
        subject = f"{titled(entry.scenario, entry.settings)} {entry.label}"
        try:
            cell = _cell(entry, runner, folder)
            if cell.world.fingerprint != entry.fingerprint:
                raise InputError(_changes(entry.identity, cell.world.identity))
            plan.append((subject, entry, cell))
        except InputError as error:
            hint = " (a loose file needs --plugin)" * ("unknown " in str(error))
            verdicts.append(Verdict(subject, "all", "incomparable", f"{error}{hint}"))
    rows = runner.run([cell for _, _, cell in plan], [entry.seeds for _, entry, _ in plan])
    for (subject, entry, _), row in zip(plan, rows, strict=True):
        if row.error:
            verdicts.append(Verdict(subject, "all", "failed", row.error))
        elif len(row.trials) != entry.seeds:
            verdicts.append(
                Verdict(subject, "all", "incomparable", "it was recorded with another number of seeds")
            )
        else:
            verdicts += [
                judge(subject, m, np.array(entry.scores[m]), row.scores(m), tolerance) for m in GATED
            ]
    return verdicts


def _cell(entry: Entry, runner: Runner, folder: Path) -> Cell:
    cells = make_cells(runner.registry, [entry.scenario], [entry.controller], entry.settings, folder=folder)
    return replace(cells[0], label=entry.label)


def _shortened(cell: Cell) -> Cell:
    """Learners are gated on a short training, unless their budget was given."""
    learner = cell.controller
    if not (cell.trains and isinstance(learner, Learner)) or "train_steps" in learner.model_fields_set:
        return cell
    short = {"train_steps": min(learner.quick_steps, learner.train_steps), "validations": 2}
    return replace(cell, controller=type(learner)(**short | learner.model_dump(exclude_unset=True)))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    keys = [key for key in old | new if old.get(key) != new.get(key)]
    changes = [
        f"{key} was {old.get(key, 'unset')!s:.80}, is {new.get(key, 'unset')!s:.80}" for key in keys[:8]
    ]
    return f"the fingerprint changed: {'; '.join(changes) or 'the baseline was edited'}"
