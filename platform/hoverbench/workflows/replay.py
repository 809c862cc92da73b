"""Flying one test episode again, for several controllers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hoverbench.errors import InputError
from hoverbench.files import write_atomic
from hoverbench.reports.replay import replay_gif, replay_page
from hoverbench.results.rows import titled
from hoverbench.simulation.seeding import Episodes
from hoverbench.workflows.grid import Cell
from hoverbench.workflows.runner import Runner


def replay(cells: Sequence[Cell], runner: Runner, episode: int, out: Path) -> None:
    """A learner flies the policy of its first training seed: from the store, or trained and stored now."""
    world = cells[0].world
    if out.suffix.lower() not in (".html", ".gif"):
        raise InputError(f"--out {out}: the name must end in .html or .gif")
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
    gif = out.suffix.lower() == ".gif"
    write_atomic(out, replay_gif(world.mission, frames) if gif else replay_page(title, world.mission, frames))
