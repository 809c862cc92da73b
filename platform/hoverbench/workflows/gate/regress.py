"""The regression gate. A loss counts only if it is both larger than a tolerance and beyond noise."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hoverbench.components.learner import Learner
from hoverbench.errors import InputError
from hoverbench.files import paths_in
from hoverbench.log import log
from hoverbench.results.gate import Verdict, judge
from hoverbench.results.rows import Row, titled
from hoverbench.running.grid import Cell, Choice, make_cells
from hoverbench.running.runner import Runner
from hoverbench.scenario.loading import bundled_names, expand
from hoverbench.workflows.gate.baseline import Baseline, Entry, gated_metrics, make_entry

TOLERANCE, SEEDS = 0.005, 5


def record(
    path: Path,
    runner: Runner,
    scenarios: Sequence[str],
    controllers: Sequence[Choice] = (),
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    tolerance: float | None = None,
    drop_others: bool = False,
    start: Path = Path(),
) -> Baseline:
    """Records these scenarios, and keeps the baseline's other entries unless `drop_others` is set.

    With no controllers or settings, it records again the entries that are there. Relative paths among
    the arguments begin at `start`.
    """
    # Loading first also keeps a slip of the hand from overwriting some other file.
    old = Baseline.load(path) if path.exists() or not scenarios else None
    here, kept = path.resolve().parent, old.entries if old and not drop_others else []
    folder = here / old.folder if old and kept else start
    wanted = [name for given in scenarios for name in expand(given)]
    known = {
        name: [e for e in kept if _is_of(e, name, start, folder)]
        for name in wanted
        if not (controllers or settings)
    }
    again = [entry for entries in known.values() for entry in entries] if scenarios else kept
    plan = [(_cell(entry, runner, folder), entry.seeds if seeds is None else seeds) for entry in again]
    if fresh := [name for name in wanted if not known.get(name)]:
        for cell in make_cells(runner.registry, fresh, controllers, settings, folder=start):
            if folder.resolve() != start.resolve() and cell.settings and paths_in(cell.world.resolved()):
                raise InputError(
                    f"add to {path} from the folder in which it was recorded, {folder.resolve()}"
                )
            plan.append((_shortened(cell), SEEDS if seeds is None else seeds))
    entries = {(e.scenario, repr(e.settings), e.label): e for e in [*kept, *_entries(plan, runner, folder)]}
    if tolerance is None:
        tolerance = old.tolerance if old else TOLERANCE
    baseline = Baseline(
        format=2,
        tolerance=tolerance,
        folder=Path(os.path.relpath(folder, here)).as_posix(),
        entries=list(entries.values()),
    )
    baseline.save(path)
    if dropped := [
        e for e in (old.entries if old else ()) if (e.scenario, repr(e.settings), e.label) not in entries
    ]:
        log.info(
            f"No longer gated: {', '.join(f'{titled(e.scenario, e.settings)} {e.label}' for e in dropped)}."
        )
    return baseline


def _is_of(entry: Entry, reference: str | Path, start: Path, folder: Path) -> bool:
    if entry.scenario in bundled_names():
        return entry.scenario == reference
    return (folder / entry.scenario).resolve() == (start / reference).resolve()


def _entries(plan: list[tuple[Cell, int]], runner: Runner, folder: Path) -> list[Entry]:
    fixed = [(replace(cell, redrawn=True), 1) for cell, _ in plan if not cell.trains]
    rows = runner.run_or_stop([cell for cell, _ in plan + fixed], [seeds for _, seeds in plan + fixed])
    redrawn = iter(rows[len(plan) :])
    return [
        make_entry(cell, row, None if cell.trains else next(redrawn), folder)
        for (cell, _), row in zip(plan, rows, strict=False)
    ]


def regress(path: Path, runner: Runner, tolerance: float | None = None) -> list[Verdict]:
    baseline = Baseline.load(path)
    folder = path.resolve().parent / baseline.folder
    tolerance = baseline.tolerance if tolerance is None else tolerance
    verdicts, plan = [], []
    for entry in baseline.entries:
        subject = f"{titled(entry.scenario, entry.settings)} {entry.label}"
        try:
            cell = _cell(entry, runner, folder)
            if cell.world.fingerprint != entry.fingerprint:
                raise InputError(_changes(entry.identity, cell.world.identity))
            plan.append((subject, entry, cell))
        except InputError as error:
            verdicts.append(Verdict(subject, "all", "incomparable", str(error)))
    rows = runner.run([cell for _, _, cell in plan], [entry.seeds for _, entry, _ in plan])
    for (subject, entry, _), row in zip(plan, rows, strict=True):
        if row.error:
            verdicts.append(Verdict(subject, "all", "failed", row.error))
        elif len(row.trials) != entry.seeds:
            verdicts.append(
                Verdict(subject, "all", "incomparable", "it was recorded with another number of seeds")
            )
        else:
            metrics = dict.fromkeys([*entry.scores, *gated_metrics(row)])
            verdicts += [_judged(subject, metric, entry, row, tolerance) for metric in metrics]
    return verdicts


def _judged(subject: str, metric: str, entry: Entry, row: Row, tolerance: float) -> Verdict:
    if metric not in entry.scores:
        return Verdict(
            subject, metric, "incomparable", "the baseline lacks this metric; record it with --update"
        )
    if metric not in row.columns:
        return Verdict(subject, metric, "incomparable", "the scenario no longer asks for this metric")
    old = np.array(entry.scores[metric])
    return judge(
        subject, metric, old, row.scores(metric), tolerance, entry.luck.get(metric), row.columns[metric]
    )


def _cell(entry: Entry, runner: Runner, folder: Path) -> Cell:
    cells = make_cells(runner.registry, [entry.scenario], [entry.controller], entry.settings, folder=folder)
    return replace(cells[0], choice=entry.label)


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
