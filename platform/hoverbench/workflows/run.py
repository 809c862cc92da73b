"""`hoverbench run`, for Python."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hoverbench.components.registry import Registry
from hoverbench.errors import InputError
from hoverbench.results.boards import Results
from hoverbench.scenario.options import spell
from hoverbench.workflows.grid import Cell, Choice, make_cells
from hoverbench.workflows.runner import Runner


def run(
    scenario: str | Path | Sequence[str | Path],
    controllers: Choice | Sequence[Choice] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    plugins: Sequence[str | Path] = (),
    episodes: int | None = None,
    seeds: int = 3,
    jobs: int | None = None,
    store: str | Path | None = None,
    cluster: str | None = None,
    timeout: float | None = None,
    force: bool = False,
) -> Results:
    """Train, score and log each controller on each scenario.

    A controller is a name, a text such as "mappo:width=128", a class or an instance. Classes and
    instances that no plugin registers run in this process, and are never reused from the store.
    Bad input raises `hb.InputError`. A controller that fails gets a failed row.
    """
    scenarios = [scenario] if isinstance(scenario, str | Path) else scenario
    choices = (
        list(controllers) if isinstance(controllers, list | tuple) else [controllers] * bool(controllers)
    )
    settings = {**(settings or {})} | ({} if episodes is None else {"evaluation.episodes": episodes})
    settings, sweep = _plain(settings), _plain(sweep or {})
    if single := [key for key, values in sweep.items() if not isinstance(values, list)]:
        raise InputError(f"sweep: {single[0]} needs a list of values")
    registry = Registry(plugins)
    cells = make_cells(registry, scenarios, choices, settings, sweep)  # type: ignore[arg-type]
    words = [*map(str, scenarios), *(f"--plugin={os.path.relpath(file)}" for file in registry.plugin_files)]
    words += [f"--set={key}={spell(value)}" for key, value in settings.items()]
    words += [f"--sweep={key}={','.join(map(spell, values))}" for key, values in sweep.items()]
    command = _command(words, cells, bool(choices), seeds)
    with Runner(
        registry, store, jobs=jobs, cluster=cluster, timeout_s=timeout, force=force, command=command
    ) as runner:
        return Results(runner.run(cells, seeds))


def _plain(value: Any) -> Any:
    """NumPy values and ranges as the numbers and lists that YAML would give."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _command(words: list[str], cells: list[Cell], chosen: bool, seeds: int) -> str:
    """The command that repeats a run. It leaves out the store, whose address may hold a password."""
    labels = dict.fromkeys(cell.choice for cell in cells if chosen)
    words = [*words, *(word for label in labels for word in ("-c", label))]
    if any(cell.trains for cell in cells):
        words.append(f"--seeds={seeds}")
    return shlex.join(["hoverbench", "run", *words])
