"""How users move."""

import hoverbench as hb
from hoverbench_plugins.mobility.blanket_search import BlanketSearch
from hoverbench_plugins.mobility.gauss_markov import GaussMarkov
from hoverbench_plugins.mobility.groups import Groups
from hoverbench_plugins.mobility.hotspots import Hotspots
from hoverbench_plugins.mobility.random_waypoint import RandomWaypoint
from hoverbench_plugins.mobility.trace import Trace


@hb.hookimpl
def hoverbench_mobility_models() -> list[type[hb.Mobility]]:
    return [BlanketSearch, GaussMarkov, Groups, Hotspots, RandomWaypoint, Trace]
