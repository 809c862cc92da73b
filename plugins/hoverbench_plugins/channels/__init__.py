"""How signals fade."""

import hoverbench as hb
from hoverbench_plugins.channels.free_space import FreeSpace


@hb.hookimpl
def hoverbench_channel_models() -> list[type[hb.Channel]]:
    return [FreeSpace]
