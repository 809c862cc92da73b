"""Every key of a scenario, with its default, bounds and meaning."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hoverbench import limits
from hoverbench.scenario.parameters import BadKeyError, Parameters

FORMAT = 1
Side = Annotated[float, Field(ge=1, le=limits.AREA_M)]
Wind = Annotated[float, Field(ge=-100, le=100)]
Duration = Annotated[float, Field(ge=0, le=1e9)]


def as_mapping(value: Any) -> Any:
    """A component is a bare name, or a mapping with `name`."""
    if isinstance(value, str):
        return {"name": value}
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise ValueError("give a component's name, or a mapping with `name` and its parameters")
    return value


def _random_as_none(value: Any) -> Any:
    if isinstance(value, str) and value != "random":
        raise ValueError("give `random`, or one [x, y] for each drone")
    return None if value == "random" else value


Spec = Annotated[dict[str, Any], BeforeValidator(as_mapping)]


class Crowd(Parameters):
    """What components are told about the users."""

    count: int = Field(200, ge=1, le=limits.USERS)
    """Number of users. A trace brings its own."""
    height_m: float = Field(1.5, ge=0, le=1000)
    """Height of a user's antenna."""


class Demand(Parameters):
    mean_on_s: Duration = Field(gt=0)
    """Mean length of a spell in which a user wants service."""
    mean_off_s: Duration = Field(gt=0)
    """Mean length of a silence."""


class Users(Crowd):
    mobility: Spec = Field({"name": "blanket-search"})
    """The mobility model and its parameters."""
    demand: Demand | None = None
    """Demand that switches on and off. Without it, users always want service."""


class Fleet(Parameters):
    """What components are told about the drones."""

    count: int = Field(5, ge=1, le=limits.DRONES)
    """Number of drones."""
    altitude_m: float = Field(16, gt=0, le=11_000)
    """Height of every drone."""
    speed_mps: float = Field(10, ge=0.01, le=300)
    """Ground speed during a move."""
    climb_mps: float = Field(3, ge=0.01, le=100)
    """Speed of the climb to altitude."""
    max_move_m: float = Field(300, ge=0, le=limits.AREA_M)
    """Longest move in one step."""
    capacity: int = Field(40, ge=1, le=limits.USERS)
    """Most users that one drone serves."""
    battery_wh: float = Field(130, ge=0.001, le=1e9)
    """Energy of a full battery."""
    reserve: float = Field(0.2, ge=0, lt=1)
    """Share of the battery below which a drone is swapped for a full one."""
    swap_s: Duration = 0.0
    """Time off the air for a swap, rounded up to whole steps."""


class ScheduledFailure(Parameters):
    drone: int = Field(ge=0)
    """Index of the drone, from 0."""
    at_s: Duration
    """Time of the failure."""


class Failures(Parameters):
    scheduled: tuple[ScheduledFailure, ...] = ()
    """Failures that happen in every episode."""
    rate_per_h: float = Field(0, ge=0, le=1e6)
    """Random failures for each drone and hour."""
    replace_s: Duration | None = None
    """Time until a replacement is on the air, at least one step. Without it, none comes."""


class Drones(Fleet):
    start: Annotated[tuple[tuple[float, float], ...] | None, BeforeValidator(_random_as_none)] = None
    """`random` (uniform over the area), or one [x, y] for each drone."""
    energy: Spec = Field({"name": "multirotor"})
    """The energy model and its parameters."""
    failures: Failures | None = None
    """Drone failures. Without it, none fails."""


class RadioSettings(Parameters):
    """What components are told about the radio."""

    carrier_ghz: float = Field(1, ge=0.001, le=1000)
    """Carrier frequency."""
    tx_power_dbm: float = Field(27, ge=-100, le=100)
    """Transmit power of each drone."""
    bandwidth_mhz: float = Field(20, ge=1e-6, le=1e5)
    """Bandwidth of one frequency."""
    noise_figure_db: float = Field(9, ge=0, le=100)
    """Noise figure of a user's receiver."""
    sinr_threshold_db: float = Field(0, ge=-100, le=100)
    """A user is served only above this SINR."""
    frequencies: int = Field(1, ge=1, le=limits.DRONES)
    """Number of frequencies. Drone u uses u mod frequencies."""


class Radio(RadioSettings):
    channel: Spec = Field({"name": "free-space"})
    """The channel model and its parameters."""


class Reward(Parameters):
    energy_weight: float = Field(0.1, ge=0, le=1e6)
    """Users given up for each kJ."""


class Evaluation(Parameters):
    episodes: int = Field(100, ge=1, le=limits.EPISODES)
    """Number of test episodes."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Root of every random stream."""


class Scenario(Parameters):
    format: int = Field(FORMAT, ge=1, le=FORMAT)
    """Version of the scenario format."""
    name: str = Field(min_length=1, max_length=200, coerce_numbers_to_str=True)
    """Shown on the leaderboard. Defaults to the file's name."""
    description: str = Field("", max_length=4000)
    """Shown on the leaderboard."""
    area_m: tuple[Side, Side] = (3000.0, 3000.0)
    """Width and height of the area."""
    steps: int = Field(60, ge=1, le=limits.STEPS)
    """Steps in a mission."""
    step_s: float = Field(60, ge=0.001, le=86_400)
    """Length of a step."""
    wind_mps: tuple[Wind, Wind] = (0.0, 0.0)
    """Velocity of the air along x and y."""
    users: Users = Field(default_factory=Users)
    drones: Drones = Field(default_factory=Drones)
    radio: Radio = Field(default_factory=Radio)
    reward: Reward = Field(default_factory=Reward)
    evaluation: Evaluation = Field(default_factory=Evaluation)
    controllers: tuple[Spec, ...] = Field(({"name": "static"}, {"name": "random"}, {"name": "sweep"}))
    """The controllers that run when the command names none."""

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        drones, users = self.drones, self.users
        for what, size, limit in [
            ("drones.count x users.count", drones.count * users.count, limits.LINKS),
            ("drones.count x drones.capacity", drones.count * drones.capacity, limits.LINKS),
            ("users.count x steps", users.count * self.steps, limits.TRACK_POINTS),
            ("drones.count x steps", drones.count * self.steps, limits.TRACK_POINTS),
            (
                "drones.count x users.count x steps",
                drones.count * users.count * self.steps,
                limits.LINK_STEPS,
            ),
        ]:
            if size > limit:
                raise BadKeyError(what.split()[0], f"{what} is {size:,}, above the limit of {limit:,}")
        if drones.altitude_m <= users.height_m:
            raise BadKeyError("drones.altitude_m", f"must be above users.height_m ({users.height_m:g})")
        if drones.start is not None and len(drones.start) != drones.count:
            raise BadKeyError("drones.start", f"has {len(drones.start)} positions for {drones.count} drones")
        width_m, height_m = self.area_m
        for x_m, y_m in drones.start or ():
            if not (0 <= x_m <= width_m and 0 <= y_m <= height_m):
                raise BadKeyError(
                    "drones.start", f"[{x_m:g}, {y_m:g}] is outside the area of {width_m:g} x {height_m:g} m"
                )
        for failure in drones.failures.scheduled if drones.failures else ():
            if failure.drone >= drones.count:
                raise BadKeyError(
                    "drones.failures.scheduled",
                    f"names drone {failure.drone}; the last is {drones.count - 1}",
                )
        return self
