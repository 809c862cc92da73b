"""Who flies the drones."""

import hoverbench as hb
from hoverbench_plugins.controllers.attention import Attention, Pretrained
from hoverbench_plugins.controllers.ippo import Ippo
from hoverbench_plugins.controllers.kmeans import Kmeans
from hoverbench_plugins.controllers.maddpg import Maddpg
from hoverbench_plugins.controllers.mappo import Mappo, MappoGlobal, MappoNearby, MappoPaper
from hoverbench_plugins.controllers.planner import Oracle, Planner
from hoverbench_plugins.controllers.qmix import Qmix
from hoverbench_plugins.controllers.random_walk import RandomWalk
from hoverbench_plugins.controllers.scout import Scout
from hoverbench_plugins.controllers.static import Static
from hoverbench_plugins.controllers.stations import Stations
from hoverbench_plugins.controllers.sweep import Sweep


@hb.hookimpl
def hoverbench_controllers() -> list[type[hb.Controller]]:
    return [
        Ippo,
        Attention,
        Pretrained,
        Maddpg,
        Qmix,
        Kmeans,
        Mappo,
        MappoPaper,
        MappoNearby,
        MappoGlobal,
        Scout,
        Planner,
        Oracle,
        RandomWalk,
        Static,
        Stations,
        Sweep,
    ]
