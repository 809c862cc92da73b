import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

import hoverbench as hb
from hoverbench_plugins.channels.free_space import lg, station_height_m, wavelength_m
from hoverbench_plugins.channels.shadowing import Shadowing, decay
from hoverbench_plugins.channels.validity import require_within

_f32 = np.float32


class RuralMacro(hb.Channel):
    """3GPP TR 38.901 rural macro, with sampled line of sight and correlated shadowing.

    The standard's chance of line of sight ignores the drone's height, so use `al-hourani` to study
    altitude. Links beyond its 10 km (5 km without line of sight) are extrapolated.
    """

    name = "3gpp-rma"
    handles_varying_height = True

    building_height_m: float = Field(5, ge=5, le=50)
    """Mean height of the buildings."""
    street_width_m: float = Field(20, ge=5, le=50)
    """Mean width of the streets."""
    sight_correlation_m: float = Field(60, ge=0.001, le=hb.limits.AREA_M)
    """Shift of a link after which the chance that its line of sight has not been redrawn is 1/e."""

    def check(self, mission: hb.Mission) -> None:
        require_within("drones.altitude_m", [mission.drones.altitude_m], 10, 150)
        require_within("drones.altitude_range_m", mission.drones.altitude_range_m or (), 10, 150)
        require_within(
            "a height_m in site.towers", [tower.height_m for tower in mission.site.towers], 10, 150
        )
        require_within("users.height_m", [mission.users.height_m], 1, 10)
        require_within("radio.carrier_ghz", [mission.radio.carrier_ghz], 0.5, 30)

    def line_of_sight(self, links: hb.Links) -> hb.Array:
        return decay(np.maximum(links.ground_m - 10, 0), 1000)

    def path_losses_db(self, mission: hb.Mission, links: hb.Links) -> tuple[hb.Array, hb.Array]:
        """With line of sight, and without."""
        roofs_m, ghz = self.building_height_m, mission.radio.carrier_ghz
        drone_m = station_height_m(mission, links)
        user_m = mission.users.height_m
        breakpoint_m = _breakpoint_m(mission, links)
        ground_m2 = np.maximum(links.ground_m2, 100)
        slant_m = np.sqrt(ground_m2 + links.height_gap_m**2)
        decades = np.log10(slant_m)

        def near_db(distance_m: Any, decades: Any) -> Any:
            fixed_db = 20 * lg(40 * math.pi * ghz / 3) - min(0.044 * roofs_m**1.72, 14.77)
            return (
                fixed_db + (20 + min(0.03 * roofs_m**1.72, 10)) * decades + 0.002 * lg(roofs_m) * distance_m
            )

        far_db = near_db(breakpoint_m, lg(breakpoint_m)) - 40 * lg(breakpoint_m) + 40 * decades
        clear_db = _pick(ground_m2 <= breakpoint_m**2, near_db(slant_m, decades), far_db)
        at_one_km_db = (
            161.04
            - 7.1 * lg(self.street_width_m)
            + 7.5 * lg(roofs_m)
            - (24.37 - 3.7 * (roofs_m / drone_m) ** 2) * lg(drone_m)
            + 20 * lg(ghz)
            - (3.2 * lg(11.75 * user_m) ** 2 - 4.97)
        )
        return clear_db, np.maximum(clear_db, at_one_km_db + (43.42 - 3.1 * lg(drone_m)) * (decades - 3))

    def loss_db(self, mission: hb.Mission, links: hb.Links) -> hb.Array:
        return _pick(self.line_of_sight(links), *self.path_losses_db(mission, links))

    def start(self, mission: hb.Mission, rngs: hb.Rngs) -> Callable[[hb.Links], hb.Array]:
        shadowing, shape = Shadowing(rngs), (len(rngs), len(mission.capacities), mission.users.count)
        luck, was_clear, draws = np.zeros(shape, _f32), np.zeros(shape, bool), np.empty(shape, _f32)

        def gain(links: hb.Links) -> hb.Array:
            shift_m = shadowing.shift_m(links)
            for rng, episode in zip(rngs, draws, strict=True):
                rng.random(out=episode, dtype=_f32)
            # One draw decides whether a link's luck is renewed and, rescaled, is its new luck.
            renewal = 1 - decay(shift_m, self.sight_correlation_m)
            luck[:] = _pick(draws < renewal, draws / np.maximum(renewal, 1e-9), luck)
            clear = luck < self.line_of_sight(links)
            field = shadowing.advance(
                decay(shift_m, _pick(clear, _f32(37), _f32(120))) * (clear == was_clear)
            )
            was_clear[:] = clear
            deviation_db = _pick(
                clear, _pick(links.ground_m <= _breakpoint_m(mission, links), _f32(4), _f32(6)), _f32(8)
            )
            return hb.gain_from_db(_pick(clear, *self.path_losses_db(mission, links)) + deviation_db * field)

        return gain


def _breakpoint_m(mission: hb.Mission, links: hb.Links) -> Any:
    return 2 * math.pi * station_height_m(mission, links) * mission.users.height_m / wavelength_m(mission)


def _pick(share: hb.Array, this: Any, otherwise: Any) -> hb.Array:
    """A blend. With a mask it is np.where, without the branches that random masks make slow."""
    weight = share.astype(_f32, copy=False)
    blend: hb.Array = weight * this + (1 - weight) * otherwise
    return blend
