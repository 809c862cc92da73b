"""Flying one test episode again, for several controllers."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hoverbench.components.registry import PluginSource, Registry
from hoverbench.errors import InputError
from hoverbench.files import write_atomic
from hoverbench.reports.replay import replay_gif, replay_page
from hoverbench.results.rows import titled
from hoverbench.running.grid import Cell, Choice, as_choices, make_cells
from hoverbench.running.runner import Runner
from hoverbench.simulation.frames import Backdrop, Frame
from hoverbench.simulation.seeding import Episodes


@dataclass(repr=False)
class Replay:
    """A notebook shows it as an interactive page."""

    title: str
    backdrop: Backdrop
    flights: dict[str, list[Frame]]

    def save(self, path: str | Path) -> None:
        """As a self-contained page, or as a GIF."""
        if _is_gif(Path(path)):
            write_atomic(Path(path), replay_gif(self.backdrop, self.flights))
        else:
            write_atomic(Path(path), replay_page(self.title, self.backdrop, self.flights))

    def _repr_html_(self) -> str:
        page = html.escape(replay_page(self.title, self.backdrop, self.flights))
        style = "width: 100%; height: 720px; border: 0"
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="{style}"></iframe>'


def replay(
    scenario: str | Path = "paper",
    controllers: Choice | Sequence[Choice] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    plugins: Sequence[PluginSource] = (),
    episode: int = 0,
    out: str | Path | None = None,
    jobs: int | None = None,
    store: str | Path | None = None,
) -> Replay:
    """One test episode for each controller, also saved to `out` if that is given.

    A learner flies the policy of its first training seed: from the store, or trained and stored now.
    """
    if out is not None:
        _is_gif(Path(out))  # refuses another ending before anything is trained
    registry = Registry(plugins)
    cells = make_cells(registry, [scenario], as_choices(controllers), settings)
    found = _fly(cells, Runner(registry, store, log=False, jobs=jobs, command="hoverbench replay"), episode)
    if out is not None:
        found.save(out)
    return found


def _is_gif(path: Path) -> bool:
    if path.suffix.lower() not in (".html", ".gif"):
        raise InputError(f"--out {path}: the name must end in .html or .gif")
    return path.suffix.lower() == ".gif"


def _fly(cells: Sequence[Cell], runner: Runner, episode: int) -> Replay:
    world = cells[0].world
    if not 0 <= episode < len(cells[0].episodes) or any(cell.world is not world for cell in cells):
        raise InputError(
            f"a replay shows one scenario, and one --episode from 0 to {len(cells[0].episodes) - 1}"
        )
    learners = [cell for cell in cells if cell.trains]
    with replace(runner, log=True, summarise=False) as trainer:
        run_ids = {
            row.controller: row.trials[0].run_id
            for row in (trainer.run_or_stop(learners, 1) if learners else ())
        }
    flights = []
    for cell in cells:
        saved = {"checkpoint": run_ids[cell.label]} if cell.trains else {}
        controller = cell.controller.model_copy(update=saved)
        flights.append(
            replace(cell, controller=controller, episodes=Episodes("test", range(episode, episode + 1)))
        )
    with replace(runner, jobs=1, quiet=True, keep_frames=True) as flier:
        rows = flier.run_or_stop(flights)
    frames = {row.controller: row.trials[0].frames for row in rows}
    title = f"{titled(world.scenario.name, cells[0].settings)}, episode {episode}"
    return Replay(title, Backdrop.of(world), frames)
