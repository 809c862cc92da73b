"""What flying costs."""

import hoverbench as hb
from hoverbench_plugins.energy.measured import Measured
from hoverbench_plugins.energy.multirotor import Multirotor
from hoverbench_plugins.energy.zeng import Zeng


@hb.hookimpl
def hoverbench_energy_models() -> list[type[hb.Energy]]:
    return [Measured, Multirotor, Zeng]
