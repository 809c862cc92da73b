"""What flying costs."""

import hoverbench as hb
from hoverbench_plugins.energy.multirotor import Multirotor


@hb.hookimpl
def hoverbench_energy_models() -> list[type[hb.Energy]]:
    return [Multirotor]
