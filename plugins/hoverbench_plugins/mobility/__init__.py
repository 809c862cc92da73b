"""How users move."""

import hoverbench as hb
from hoverbench_plugins.mobility.blanket_search import BlanketSearch


@hb.hookimpl
def hoverbench_mobility_models() -> list[type[hb.Mobility]]:
    return [BlanketSearch]
