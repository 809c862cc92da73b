"""Results as the JSON of marl-eval: environment, task, algorithm, run, step.

marl-eval counts the runs and steps of the first algorithm, and silently cuts all others to that.
So every task gets the same algorithms, and every algorithm the same numbers of runs and steps.
"""

import json
from collections.abc import Iterable
from typing import Any

from hoverbench.components.columns import CORE_COLUMNS
from hoverbench.errors import InputError
from hoverbench.evaluation.jobs import Trial
from hoverbench.log import log
from hoverbench.reports.text import one_line
from hoverbench.results.boards import Results
from hoverbench.results.rows import Row, counted


def marl_eval_json(results: Results) -> str:
    tasks = [{row.controller: row for row in board.scored} for board in results.boards]
    names = [name for name in next(iter(tasks), {}) if all(name in task for task in tasks)]
    if tasks and not names:
        boards = "; ".join(
            f"{board.first.fingerprint} is {one_line(board.title)}" for board in results.boards[:12]
        )
        raise InputError(
            "marl-eval needs the same controllers on every leaderboard, and a scenario's name selects "
            f"all its variants. Name fewer, by their fingerprints: {boards}"
        )
    if left_out := {row.controller for row in results.rows} - set(names):
        log.warning(
            f"left out {', '.join(sorted(left_out))}: marl-eval needs a current score on every scenario"
        )
    rows = [task[name] for task in tasks for name in names]
    runs = _common_seeds([row for row in rows if row.learned])
    longest = max((trial.curve for row in rows for trial in row.trials), key=len, default=[])
    steps = max(len(longest), 1)
    budget = max((row.training_steps for row in rows), default=0)
    counts = [budget * k // steps for k in range(1, steps + 1)]
    further = [
        name
        for name in (rows[0].columns if rows else ())
        if name not in CORE_COLUMNS and all(name in row.columns for row in rows)
    ]
    algorithms = dict(zip(names, _plain(names), strict=True))
    document = {
        title: {
            algorithm: {
                f"seed_{k}": _run(task[name].trials[k % len(task[name].trials)], counts, further)
                for k in range(runs)
            }
            for name, algorithm in algorithms.items()
        }
        for title, task in zip(_plain(board.title for board in results.boards), tasks, strict=True)
    }
    return json.dumps({"hoverbench": document})


def _common_seeds(learners: list[Row]) -> int:
    """A fixed controller scores the same under every seed, so it can be repeated. A learner cannot."""
    fewest, most = (pick(learners, key=lambda row: len(row.trials), default=None) for pick in (min, max))
    if fewest and most and len(fewest.trials) < len(most.trials):
        raise InputError(
            f"marl-eval needs the same number of seeds for every learner, but {fewest.controller} has "
            f"{counted(len(fewest.trials), 'seed')} on {fewest.title} and {most.controller} has "
            f"{len(most.trials)} "
            f"on {most.title}. Run the first with --seeds {len(most.trials)}"
        )
    return len(most.trials) if most else 1


def _run(trial: Trial, step_counts: list[int], further: list[str]) -> dict[str, Any]:
    """All runs share one axis of training steps. A curve holds its latest validation along it."""
    final = {"return": trial.episodes["reward"].tolist(), "served": trial.episodes["served"].tolist()}
    final |= {name: trial.episodes[name].tolist() for name in further}  # marl-eval wants them at every step
    run = {}
    for k, count in enumerate(step_counts, 1):
        figures = final
        if trial.curve:
            point = next((point for point in reversed(trial.curve) if point["step"] <= count), trial.curve[0])
            figures = final | {"return": [point["validation_reward"]], "served": [point["validation_served"]]}
        run[f"step_{k}"] = {"step_count": count, **figures}
    return run | {"absolute_metrics": final}


def _plain(names: Iterable[str]) -> list[str]:
    """marl-eval refuses commas, and merges names that differ only in case."""
    taken: dict[str, str] = {}
    for name in names:
        plain = name.replace(",", ";")
        if plain.lower() in taken:
            plain += f" #{len(taken) + 1}"
        taken[plain.lower()] = plain
    return list(taken.values())
