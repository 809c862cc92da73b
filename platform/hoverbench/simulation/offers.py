"""What an association rule chooses from. B episodes, N users, and S stations: the drones, then any towers."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hoverbench.components.mission import Array, Links, Mission
from hoverbench.errors import ContractError
from hoverbench.simulation import radio_kernels
from hoverbench.simulation.history import History, remembered
from hoverbench.simulation.motion import Pose


@dataclass
class Assignment:
    server: Array  # (B, N), -1 for none
    rate_mbps: Array | None = None  # (B, N); without it, a station shares its bandwidth equally
    extras: dict[str, Array] = field(default_factory=dict)  # for objectives and metrics, as `step.extras`


@dataclass
class Admission:
    """An assignment that is known to keep the rules, with its counts."""

    server: Array  # (B, N)
    load: Array  # (B, S)
    served: Array  # (B,)
    rate_mbps: Array | None = None
    extras: dict[str, Array] | None = None


class Spectrum:
    """The radio's constants. Powers are relative to `radio.tx_power_dbm`."""

    def __init__(self, mission: Mission) -> None:
        radio, self.mission = mission.radio, mission
        self.noise = float(10 ** ((radio.noise_dbm - radio.tx_power_dbm) / 10))
        self.threshold = 10 ** (radio.sinr_threshold_db / 10)
        self.capacity = mission.capacities
        self.frequency = np.arange(len(self.capacity)) % radio.frequencies
        for station, tower in enumerate(mission.site.towers, mission.drones.count):
            if tower.frequency is not None:
                self.frequency[station] = tower.frequency


class Offers:
    """Every link at one time. The totals are those before this step."""

    previous_server = remembered("previous_server")
    previous_rate_mbps = remembered("previous_rate_mbps")
    served_s = remembered("served_s")
    active_s = remembered("active_s")
    data_mbit = remembered("data_mbit")

    def __init__(
        self,
        spectrum: Spectrum,
        pose: Pose,
        links: Links,
        gain: Array,
        signal: Array,
        active: Array,
        on_air: Array,
        history: History,
    ) -> None:
        self._spectrum, self._pose, self._links, self._history = spectrum, pose, links, history
        self.gain = gain  # (B, S, N), the channel's power ratio
        self.signal = signal  # the same, times each station's power over `radio.tx_power_dbm`
        self.active = active  # (B, N)
        self.on_air = on_air  # (B, S)

    @property
    def capacity(self) -> Array:
        return self._spectrum.capacity

    @property
    def frequency(self) -> Array:
        return self._spectrum.frequency

    @property
    def noise(self) -> float:
        """In the unit of `signal`."""
        return self._spectrum.noise

    @property
    def ground_m(self) -> Array:
        return self._links.ground_m

    @property
    def ground_m2(self) -> Array:
        return self._links.ground_m2

    @property
    def station_xy_m(self) -> Array:
        return self._links.drone_xy_m

    @property
    def drone_xy_m(self) -> Array:
        return self._pose.xy_m

    @property
    def user_xy_m(self) -> Array:
        return self._links.user_xy_m

    @property
    def altitude_m(self) -> Array:
        return self._pose.altitudes_m(self._spectrum.mission)

    @property
    def tx_power_dbm(self) -> Array:
        return self._pose.powers_dbm(self._spectrum.mission)

    @cached_property
    def sinr(self) -> Array:
        """(B, S, N), as a ratio, with every station on the air transmitting."""
        return radio_kernels.all_sinr(self.signal, self.on_air, self.frequency, self.noise)

    def admit(self, cost: Array, order: Array | None = None) -> Admission:
        """In turn, users join the station of least cost that is above the threshold and has room.

        `cost` is (B, S, N), and infinite rules a link out. `order` lists the users in turn, (B, N).
        """
        spectrum, cost = self._spectrum, np.ascontiguousarray(cost, np.float32)
        if cost.shape != self.signal.shape:
            raise ContractError(f"admit() needs costs of shape {self.signal.shape}, not {cost.shape}")
        if order is not None:
            order = np.ascontiguousarray(order, np.int64)
            if order.shape != self.active.shape or not radio_kernels.is_order(order):
                raise ContractError(
                    f"admit() needs an order of shape {self.active.shape} with each user once"
                )
        try:
            server, load, served = radio_kernels.admit(
                self.signal,
                cost,
                order,
                self.active,
                self.on_air,
                spectrum.frequency,
                spectrum.capacity,
                spectrum.noise,
                spectrum.threshold,
            )
        except FloatingPointError:
            raise bad_power(spectrum.mission) from None
        return Admission(server, load, served)


def bad_power(mission: Mission) -> ContractError:
    return ContractError(f"channel '{mission.channel.name}' gave a NaN, infinite or negative power")
