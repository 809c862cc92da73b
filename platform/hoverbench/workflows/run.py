"""`hoverbench run`, for Python."""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hoverbench.components.registry import PluginSource, Registry
from hoverbench.results.boards import Results
from hoverbench.running.grid import Cell, Choice, as_choices, make_cells
from hoverbench.running.runner import Runner
from hoverbench.scenario.options import spell


def run(
    scenario: str | Path | Sequence[str | Path],
    controllers: Choice | Sequence[Choice] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    plugins: Sequence[PluginSource] = (),
    episodes: int | None = None,
    seeds: int = 3,
    jobs: int | None = None,
    store: str | Path | None = None,
    cluster: str | None = None,
    timeout: float | None = None,
    force: bool = False,
) -> Results:
    """Train, score and log each controller on each scenario.

    A controller is a name, a text such as "mappo:width=128", a class or an instance. A class or
    instance of any other kind can be a value in `settings`, or be listed in `plugins`. Those that no
    plugin file registers run in this process, and are never reused from the store.
    Bad input raises `hb.InputError`. A controller that fails gets a failed row.
    """
    scenarios = [scenario] if isinstance(scenario, str | Path) else scenario
    choices, registry = as_choices(controllers), Registry(plugins)
    settings = {**(settings or {})} | ({} if episodes is None else {"evaluation.episodes": episodes})
    settings, sweep = registry.plain(settings), registry.plain(sweep or {})
    cells = make_cells(registry, scenarios, choices, settings, sweep)
    words = [*map(str, scenarios), *(f"--plugin={os.path.relpath(file)}" for file in registry.plugin_files)]
    words += [f"--set={key}={spell(value)}" for key, value in settings.items()]
    words += [f"--sweep={key}={','.join(map(spell, values))}" for key, values in sweep.items()]
    command = _command(words, cells, bool(choices), seeds)
    with Runner(
        registry, store, jobs=jobs, cluster=cluster, timeout_s=timeout, force=force, command=command
    ) as runner:
        return Results(runner.run(cells, seeds))


def _command(words: list[str], cells: list[Cell], chosen: bool, seeds: int) -> str:
    """The command that repeats a run. It leaves out the store, whose address may hold a password."""
    labels = dict.fromkeys(cell.choice for cell in cells if chosen)
    words = [*words, *(word for label in labels for word in ("-c", label))]
    if any(cell.trains for cell in cells):
        words.append(f"--seeds={seeds}")
    return shlex.join(["hoverbench", "run", *words])
