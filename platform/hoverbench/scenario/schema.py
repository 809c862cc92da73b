"""Every key of a scenario, with its default, bounds and meaning."""

import math
from itertools import repeat
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from hoverbench import limits
from hoverbench.scenario.kinds import MODELS
from hoverbench.scenario.parameters import BadKeyError, File, Parameters

FORMAT = 1
Side = Annotated[float, Field(ge=1, le=limits.AREA_M)]
Wind = Annotated[float, Field(ge=-100, le=100)]
Duration = Annotated[float, Field(ge=0, le=1e9)]
Altitude = Annotated[float, Field(gt=0, le=11_000)]
Power = Annotated[float, Field(ge=-100, le=100)]
Coordinate = Annotated[float, Field(ge=-10 * limits.AREA_M, le=10 * limits.AREA_M)]
Point = tuple[Coordinate, Coordinate]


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


def _default(kind: str) -> Any:
    return Field({"name": MODELS[kind].default})


def _require_range(key: str, bounds: tuple[float, float] | None, start_key: str, start: float) -> None:
    if bounds is None:
        return
    low, high = bounds
    if low > high:
        raise BadKeyError(key, f"the range is reversed; write [{high:g}, {low:g}]")
    if not low <= start <= high:
        raise BadKeyError(key, f"[{low:g}, {high:g}] must include the start, {start_key} = {start:g}")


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
    mobility: Spec = _default("mobility")
    """The mobility model and its parameters."""
    demand: Demand | None = None
    """Demand that switches on and off. Without it, users always want service."""


class Fleet(Parameters):
    """What components are told about the drones."""

    count: int = Field(5, ge=1, le=limits.DRONES)
    """Number of drones."""
    altitude_m: Altitude = 16
    """Height of every drone at the start."""
    altitude_range_m: tuple[Altitude, Altitude] | None = None
    """The heights between which a controller may set each drone. Without it, heights are fixed."""
    sensing_m: float | None = Field(None, gt=0, le=10 * limits.AREA_M)
    """How far along the ground a `nearby` controller sees users and other drones."""
    separation_m: float | None = Field(None, gt=0, le=limits.AREA_M)
    """Least horizontal distance between two drones. Without it, they may share a point."""
    speed_mps: float = Field(10, ge=0.01, le=300)
    """Ground speed during a move."""
    climb_mps: float = Field(3, ge=0.01, le=100)
    """Speed of the climb to altitude."""
    max_move_m: float = Field(300, ge=0, le=limits.AREA_M)
    """Longest move in one step."""
    moves_m: tuple[Point, ...] | None = Field(None, min_length=1, max_length=limits.MOVES)
    """The only moves that can be flown, each [dx, dy]. Any other order becomes the nearest of them."""
    capacity: int = Field(40, ge=1, le=limits.USERS)
    """Most users that one drone serves."""
    battery_wh: float = Field(130, ge=0.001, le=1e9)
    """Energy of a full battery."""
    reserve: float = Field(0.2, ge=0, lt=1)
    """Share of the battery below which a drone is swapped for a full one."""
    swap_s: Duration = 0.0
    """Time off the air for a swap, rounded up to whole steps."""

    @model_validator(mode="after")
    def _starts_in_range(self) -> Self:
        _require_range("altitude_range_m", self.altitude_range_m, "altitude_m", self.altitude_m)
        if (
            longest_m := max(map(math.dist, self.moves_m or (), repeat((0, 0))), default=0)
        ) > self.max_move_m:
            raise BadKeyError(
                "moves_m", f"has a move of {longest_m:g} m, above max_move_m = {self.max_move_m:g}"
            )
        return self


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
    """`random` (uniform over the area, or at the base if there is one), or one [x, y] for each drone."""
    energy: Spec = _default("energy")
    """The energy model and its parameters."""
    failures: Failures | None = None
    """Drone failures. Without it, none fails."""


class RadioSettings(Parameters):
    """What components are told about the radio."""

    carrier_ghz: float = Field(1, ge=0.001, le=1000)
    """Carrier frequency."""
    tx_power_dbm: Power = 27
    """Transmit power of each drone at the start."""
    tx_power_range_dbm: tuple[Power, Power] | None = None
    """The powers between which a controller may set each drone. Without it, powers are fixed."""
    bandwidth_mhz: float = Field(20, ge=1e-6, le=1e5)
    """Bandwidth of one frequency."""
    noise_figure_db: float = Field(9, ge=0, le=100)
    """Noise figure of a user's receiver."""
    sinr_threshold_db: float = Field(0, ge=-100, le=100)
    """A user is served only above this SINR."""
    frequencies: int = Field(1, ge=1, le=limits.DRONES)
    """Number of frequencies. Drone u uses u mod frequencies."""

    @property
    def noise_dbm(self) -> float:
        return -174 + 10 * math.log10(self.bandwidth_mhz * 1e6) + self.noise_figure_db

    @model_validator(mode="after")
    def _starts_in_range(self) -> Self:
        _require_range("tx_power_range_dbm", self.tx_power_range_dbm, "tx_power_dbm", self.tx_power_dbm)
        return self


class Radio(RadioSettings):
    channel: Spec = _default("channel")
    """The channel model and its parameters."""
    association: Spec = _default("association")
    """The rule by which users join stations, and its parameters."""


class Tower(Parameters):
    xy_m: Point
    """Where it stands."""
    height_m: Altitude = 30
    """Height of its antenna."""
    tx_power_dbm: Power = 40
    """Its transmit power."""
    capacity: int = Field(60, ge=0, le=limits.USERS)
    """Most users that it serves. With 0, it only interferes."""
    frequency: int | None = Field(None, ge=0)
    """Its frequency, from 0. By default, the towers continue the drones' round of frequencies."""


def _on_earth(place: tuple[float, float]) -> tuple[float, float]:
    if not (abs(place[0]) <= 89 and abs(place[1]) <= 360):
        raise ValueError("give [latitude, longitude], with the latitude first and within 89 degrees")
    return place


LatLon = Annotated[tuple[float, float], AfterValidator(_on_earth)]
Polygons = tuple[tuple[Point, ...], ...]
# The brackets keep the tags out of error messages.
Zones = Annotated[
    Annotated[Polygons, Tag("[polygons]")] | Annotated[File, Tag("[file]")],
    Discriminator(lambda given: "[file]" if isinstance(given, str | Path) else "[polygons]"),
]


class SiteKeys(Parameters):
    origin: LatLon | None = None
    """[latitude, longitude] of the area's south-west corner. It places every file of the scenario."""
    terrain: File | None = None
    """A GeoTIFF, an SRTM .hgt tile or an ESRI ASCII grid of heights. Without it, the ground is flat."""
    no_fly: Zones | None = None
    """No-fly zones: polygons of [x, y] corners in metres, or a map file."""
    no_fly_layer: str | None = None
    """The layer of that file, if it has several."""
    towers: tuple[Tower, ...] | None = Field(None, max_length=limits.TOWERS)
    """Surviving ground stations, which serve and interfere like drones."""


class Backhaul(Parameters):
    range_m: float = Field(gt=0, le=10 * limits.AREA_M)
    """The longest hop between two drones, or from a drone to the base's mast."""
    mast_m: float = Field(10, ge=0, le=1000)
    """Height of the base's antenna."""


class Base(Parameters):
    xy_m: Point | None = None
    """Where drones take off and land."""
    lat_lon: LatLon | None = None
    """The same as [latitude, longitude], with `site.origin`."""
    turnaround_s: Duration = 90.0
    """From an airframe's landing until it can be launched again."""
    recharge_s: Duration = 3600.0
    """From a battery's landing until it is full again."""
    airframes: int | None = Field(None, ge=1, le=limits.POOL)
    """Airframes in all. Without it, there are as many as it takes."""
    batteries: int | None = Field(None, ge=1, le=limits.POOL)
    """Batteries in all. Without it, there are as many as it takes."""
    backhaul: Backhaul | None = None
    """With it, a drone serves only through a chain of hops to the base."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.xy_m is None) == (self.lat_lon is None):
            raise BadKeyError("xy_m", "give either xy_m or lat_lon (unset an inherited one with null)")
        return self


class Reward(Parameters):
    objective: Spec = _default("objective")
    """What the fleet is rewarded for in each step, and its parameters."""
    energy_weight: float = Field(0.1, ge=0, le=1e6)
    """How much of the objective is given up for each kJ."""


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
    site: SiteKeys = Field(default_factory=SiteKeys)
    base: Base | None = None
    """Drones then really fly out and home. Without it, a full drone takes an empty one's place at once."""
    reward: Reward = Field(default_factory=Reward)
    metrics: tuple[Spec, ...] = Field((), max_length=limits.METRICS)
    """Further columns for the results. They stay out of the fingerprint."""
    evaluation: Evaluation = Field(default_factory=Evaluation)
    controllers: tuple[Spec, ...] = Field(({"name": "static"}, {"name": "random"}, {"name": "sweep"}))
    """The controllers that run when the command names none."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        drones, users, stations = self.drones, self.users, self.drones.count + len(self.site.towers or ())
        for what, size, limit in [
            ("drones.count x users.count", drones.count * users.count, limits.LINKS),
            ("site.towers and drones.count x users.count", stations * users.count, limits.LINKS),
            ("drones.count x drones.capacity", drones.count * drones.capacity, limits.LINKS),
            ("users.count x steps", users.count * self.steps, limits.TRACK_POINTS),
            ("drones.count x steps", drones.count * self.steps, limits.TRACK_POINTS),
            ("drones.count x users.count x steps", stations * users.count * self.steps, limits.LINK_STEPS),
        ]:
            if size > limit:
                raise BadKeyError(what.split()[0], f"{what} is {size:,}, above the limit of {limit:,}")
        return self

    @model_validator(mode="after")
    def _stations_agree(self) -> Self:
        heights_m = {"drones.altitude_m": self.drones.altitude_m}
        if self.drones.altitude_range_m:
            heights_m["drones.altitude_range_m"] = min(self.drones.altitude_range_m)
        for k, tower in enumerate(self.site.towers or ()):
            heights_m[f"site.towers.{k}.height_m"] = tower.height_m
            if (tower.frequency or 0) >= self.radio.frequencies:
                raise BadKeyError(
                    f"site.towers.{k}.frequency",
                    f"counts from 0, and radio.frequencies is {self.radio.frequencies}",
                )
        for key, height_m in heights_m.items():
            if height_m <= self.users.height_m:
                raise BadKeyError(key, f"must be above users.height_m ({self.users.height_m:g})")
        return self

    @model_validator(mode="after")
    def _fleet_agrees(self) -> Self:
        drones = self.drones
        if self.base and drones.swap_s:
            raise BadKeyError(
                "drones.swap_s", "does not go with a base, whose relief flights take its place; set it to 0"
            )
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
