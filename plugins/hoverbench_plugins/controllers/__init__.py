"""Who flies the drones."""

import hoverbench as hb
from hoverbench_plugins.controllers.mappo import Mappo, MappoGlobal, MappoPaper
from hoverbench_plugins.controllers.random_walk import RandomWalk
from hoverbench_plugins.controllers.static import Static
from hoverbench_plugins.controllers.sweep import Sweep


@hb.hookimpl
def hoverbench_controllers() -> list[type[hb.Controller]]:
    return [Mappo, MappoPaper, MappoGlobal, RandomWalk, Static, Sweep]
