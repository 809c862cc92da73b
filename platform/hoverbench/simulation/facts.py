"""The facts of one step, which objectives and metrics read. B episodes, U drones, N users, S stations."""

from dataclasses import dataclass

from hoverbench.components.mission import Array, Mission
from hoverbench.simulation.history import History, remembered
from hoverbench.simulation.motion import Order, Pose
from hoverbench.simulation.offers import Offers
from hoverbench.simulation.radio import Service


@dataclass(slots=True, repr=False, eq=False)
class Step:
    """Each field is worked out only when it is read. The totals include this step."""

    index: int  # from 0
    on_air: Array  # (B, U)
    flown_m: Array  # (B, U)
    energy_kj: Array  # (B, U)
    _mission: Mission
    _before: Pose
    _ordered: Order
    _pose: Pose
    _service: Service
    _history: History
    _duration_s: float

    previous_server = remembered("previous_server")
    previous_rate_mbps = remembered("previous_rate_mbps")

    @property
    def offers(self) -> Offers:
        return self._service.offers

    @property
    def served(self) -> Array:
        """How many users are served, (B,)."""
        return self._service.admission.served

    @property
    def load(self) -> Array:
        """How many users each station serves, (B, S)."""
        return self._service.admission.load

    @property
    def active(self) -> Array:
        return self._service.active

    @property
    def server(self) -> Array:
        return self._service.server

    @property
    def sinr(self) -> Array:
        """Of each user's server, or else of its best station."""
        return self._service.sinr

    @property
    def rate_mbps(self) -> Array:
        return self._service.rate_mbps

    @property
    def served_s(self) -> Array:
        return self._history.total("served_s", self._service, self._duration_s)

    @property
    def active_s(self) -> Array:
        return self._history.total("active_s", self._service, self._duration_s)

    @property
    def data_mbit(self) -> Array:
        return self._history.total("data_mbit", self._service, self._duration_s)

    @property
    def drone_xy_m(self) -> Array:
        return self._pose.xy_m

    @property
    def user_xy_m(self) -> Array:
        return self.offers.user_xy_m

    @property
    def altitude_m(self) -> Array:
        return self._pose.altitudes_m(self._mission)

    @property
    def previous_altitude_m(self) -> Array:
        return self._before.altitudes_m(self._mission)

    @property
    def extras(self) -> dict[str, Array]:
        """What the association passed on with its assignment."""
        return {name: array.copy() for name, array in (self._service.admission.extras or {}).items()}

    @property
    def tx_power_dbm(self) -> Array:
        return self._pose.powers_dbm(self._mission)

    @property
    def ordered_m(self) -> Array:
        """The moves as they were asked for, (B, U, 2)."""
        return self._ordered.moves_m

    @property
    def moved_m(self) -> Array:
        moved_m: Array = self._pose.xy_m - self._before.xy_m
        return moved_m

    @property
    def blocked(self) -> Array:
        """Whether the airspace shortened or cancelled each drone's move, (B, U)."""
        blocked: Array = (self._ordered.pose.xy_m != self._pose.xy_m).any(2)
        if self._pose.altitude_m is not None:
            blocked |= self._ordered.pose.altitude_m != self._pose.altitude_m
        return blocked
