"""How signals fade."""

import hoverbench as hb
from hoverbench_plugins.channels.al_hourani import AlHourani
from hoverbench_plugins.channels.free_space import FreeSpace
from hoverbench_plugins.channels.log_distance import LogDistance
from hoverbench_plugins.channels.rural_macro import RuralMacro
from hoverbench_plugins.channels.two_ray import TwoRay


@hb.hookimpl
def hoverbench_channel_models() -> list[type[hb.Channel]]:
    return [AlHourani, FreeSpace, LogDistance, RuralMacro, TwoRay]
