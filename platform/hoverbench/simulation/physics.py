"""One placement of the drones: who is served, and what flying there costs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hoverbench.components.kinds import Component
from hoverbench.components.mission import Array, Links, Mission
from hoverbench.errors import ContractError
from hoverbench.simulation import kernels


def checked(result: Any, shape: tuple[int, ...], dtype: Any, model: Component, what: str) -> Array:
    """A plugin's array in the form that the kernels take. They do not check bounds themselves."""
    if getattr(result, "shape", None) != shape:
        found = f"shape {result.shape}" if hasattr(result, "shape") else f"a {type(result).__name__}"
        raise ContractError(f"{model.kind} '{model.name}' must give {what} of shape {shape}, not {found}")
    return np.ascontiguousarray(result, dtype)


@dataclass
class Service:
    server: Array  # (B, N), -1 for none
    load: Array  # (B, U)
    gain: Array  # (B, U, N)
    on_air: Array  # (B, U)


class Airwaves:
    """Association by SINR, eq. 1-3, 7 and 8 of the paper."""

    def __init__(self, mission: Mission, gain: Callable[[Links], Array]) -> None:
        radio = mission.radio
        noise_dbm = -174 + 10 * np.log10(radio.bandwidth_mhz * 1e6) + radio.noise_figure_db
        self._noise = float(10 ** ((noise_dbm - radio.tx_power_dbm) / 10))
        self._rules = (
            radio.frequencies,
            self._noise,
            10 ** (radio.sinr_threshold_db / 10),
            mission.drones.capacity,
        )
        self._mission, self._gain = mission, gain

    def associate(self, drone_xy_m: Array, user_xy_m: Array, active: Array, on_air: Array) -> Service:
        channel = self._mission.channel
        squares = kernels.ground_m2(drone_xy_m, user_xy_m)
        links = Links(drone_xy_m, user_xy_m, squares, self._mission.height_gap_m)
        gain = checked(
            self._gain(links), squares.shape, np.float32, channel, "losses (episodes, drones, users)"
        )
        try:
            server, load = kernels.admit(gain, squares, active, on_air, *self._rules)
        except FloatingPointError:
            raise ContractError(f"channel '{channel.name}' gave a NaN, infinite or negative power") from None
        return Service(server, load, gain, on_air)

    def shortfall(self, service: Service, active: Array, sinr: Array) -> dict[str, Array]:
        """Unserved users by cause, each (B,). `sinr` is from `quality`."""
        missed, threshold = active & (service.server < 0), self._rules[2]
        strongest = service.gain.max(1, initial=0, where=service.on_air[..., None])
        beyond_range, refused = strongest <= threshold * self._noise, sinr > threshold
        causes = {
            "capacity": refused,
            "interference": ~refused & ~beyond_range,
            "range": ~refused & beyond_range,
        }
        return {f"lost_to_{name}": (missed & cause).sum(1) for name, cause in causes.items()}

    def quality(self, service: Service) -> tuple[Array, Array]:
        frequencies = self._mission.radio.frequencies
        return kernels.link_quality(service.gain, service.on_air, service.server, frequencies, self._noise)


class Flight:
    """Energy of a step, eq. 9 of the paper with wind."""

    def __init__(self, mission: Mission) -> None:
        self._mission, fleet = mission, mission.drones
        self._wind_mps = complex(*mission.wind_mps)
        hover_w, self._cruise_w = self._power_w(np.array([abs(self._wind_mps), fleet.speed_mps]))
        self.hover_kj = hover_w * mission.step_s / 1000
        climb_w = self._valid(np.float64(mission.energy.climb_power_w(mission)))
        self.climb_kj = float(climb_w * fleet.altitude_m / fleet.climb_mps / 1000)

    def _power_w(self, airspeed_mps: Array) -> Any:
        model = self._mission.energy
        power_w = model.level_power_w(self._mission, airspeed_mps)
        return self._valid(checked(power_w, airspeed_mps.shape, np.float64, model, "powers"))

    def _valid(self, power_w: Any) -> Any:
        if not (power_w.min() >= 0 and power_w.max() < np.inf):
            raise ContractError(
                f"energy '{self._mission.energy.name}' gave a NaN, infinite or negative power"
            )
        return power_w

    def cost(self, from_xy_m: Array, to_xy_m: Array) -> tuple[Array, Array]:
        """Distance in metres, and energy in kJ for the move and the hover after it. Both (..., U)."""
        move_m = (to_xy_m - from_xy_m).view(np.complex128)[..., 0]
        distance_m, speed_mps, power_w = np.abs(move_m), self._mission.drones.speed_mps, self._cruise_w
        if self._wind_mps:
            power_w = self._power_w(np.abs(np.sign(move_m) * speed_mps - self._wind_mps))
        return distance_m, distance_m * (power_w / speed_mps / 1000) + self.hover_kj
