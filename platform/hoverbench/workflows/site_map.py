"""`hoverbench show --map`: a picture of what was understood of a scenario and its files."""

from pathlib import Path

import numpy as np

from hoverbench.errors import InputError
from hoverbench.files import write_atomic
from hoverbench.reports import maps, style
from hoverbench.simulation.frames import Backdrop, take_frame
from hoverbench.simulation.seeding import Episodes
from hoverbench.simulation.simulator import Simulator
from hoverbench.simulation.world import World

_MOST_FRAMES = 500


def write_map(world: World, path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("png", "pdf", "svg"):
        raise InputError(f"--map {path}: the name must end in .png, .pdf or .svg")
    simulator = Simulator(world, Episodes("validation", range(1)))
    stride = -(-world.mission.steps // _MOST_FRAMES)
    frames = [take_frame(simulator)]
    while not simulator.done:
        simulator.step(np.zeros_like(simulator.drone_xy_m))
        if simulator.step_count % stride == 0:
            frames.append(take_frame(simulator))
    write_atomic(
        path, style.render(maps.site_map(world.scenario.name, frames, Backdrop.of(world)), kind, dpi=200)
    )
