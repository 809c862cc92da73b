"""A channel's mean gain by look-up, since a search asks for the same distances millions of times."""

from collections.abc import Callable

import numpy as np

import hoverbench as hb
from hoverbench_plugins.channels.al_hourani import AlHourani
from hoverbench_plugins.channels.log_distance import LogDistance
from hoverbench_plugins.channels.rural_macro import RuralMacro
from hoverbench_plugins.channels.two_ray import TwoRay

# The leading bits of a float32 rise with its logarithm, so they serve as an index: 2,048 to each doubling.
_DROPPED_BITS = 12
_FIRST, _LAST = (np.array([0.01, 1e13], np.float32).view(np.int32) >> _DROPPED_BITS).tolist()  # square metres
Gain = Callable[[hb.Links], hb.Array]


def tabulated_gain(mission: hb.Mission) -> Gain | None:
    """None unless the channel is a costly one whose gain depends on the distance alone."""
    one_height = not (mission.drones.altitude_range_m or mission.site.towers)
    if not (one_height and type(mission.channel) in (AlHourani, LogDistance, RuralMacro, TwoRay)):
        return None
    middles = (np.arange(_FIRST, _LAST + 1, dtype=np.int32) << _DROPPED_BITS) + 2 ** (_DROPPED_BITS - 1)
    ground_m2 = middles.view(np.float32)[None, None]
    user_xy_m = np.dstack([np.sqrt(ground_m2[0]), np.zeros_like(ground_m2[0])])
    links = hb.Links(np.zeros((1, 1, 2)), user_xy_m, ground_m2, mission.height_gap_m)
    table = mission.channel.gain(mission, links).ravel().astype(np.float32)
    return lambda links: _look_up(links.ground_m2.ravel().view(np.int32), table).reshape(
        links.ground_m2.shape
    )


@hb.kernel
def _look_up(bits: hb.Array, table: hb.Array) -> hb.Array:
    gains = np.empty(len(bits), np.float32)
    for k in range(len(bits)):
        gains[k] = table[np.uint32(min(max(bits[k] >> _DROPPED_BITS, _FIRST), _LAST) - _FIRST)]
    return gains
