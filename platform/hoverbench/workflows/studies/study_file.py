"""A study: figures to draw and claims to judge, each naming the runs that it needs."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hoverbench import limits
from hoverbench.scenario.parameters import BadKeyError, Parameters

LEARNER = "learner"  # in a controller's place, the study's learner


class _Measuring(Parameters):
    metric: str = "coverage"
    """Any metric of the leaderboard."""
    set: dict[str, Any] = Field({})
    """Scenario keys to override, as for `--set`."""


class StudyFigure(_Measuring):
    title: str
    """The caption."""
    kind: Literal["users", "paths", "learning", "mission", "intervals", "sweep"]
    """Users' tracks, drones' paths, learning curves, a metric over time, means, or a curve over a key."""
    controllers: tuple[str, ...] = Field((LEARNER,), min_length=1)
    """As for `-c`. `learner` stands for the study's learner."""
    sweep: dict[str, list[Any]] = Field({})
    """As for `--sweep`. A `sweep` figure has the first key on its x axis."""

    @model_validator(mode="after")
    def _has_an_axis(self) -> Self:
        if self.kind == "sweep" and not self.sweep:
            raise BadKeyError("kind", "a sweep figure needs `sweep`")
        return self


class Side(Parameters):
    controller: str = LEARNER
    """As for `-c`."""
    set: dict[str, Any] = Field({})
    """Scenario keys to override on this side alone."""


class Measure(_Measuring):
    label: str
    """Names the figure in the table."""
    of: Side = Field(default_factory=Side)
    """What is measured."""
    over: Side | None = None
    """What it is divided by, if anything."""
    within: tuple[float | None, float | None]
    """The range in which the claim holds. `null` leaves an end open."""


class Claim(Parameters):
    claim: str
    """In words."""
    reported: str = Field("", coerce_numbers_to_str=True)
    """The source's own figure."""
    measures: tuple[Measure, ...] = Field(min_length=1)
    """The claim holds if every interval is inside its range, and fails if any is wholly outside."""
    vary: bool = False
    """Judge it again under each of the variations."""


class Study(Parameters):
    format: int = Field(1, ge=1, le=1)
    """Version of the study format."""
    title: str
    """Heading of the page."""
    description: str = ""
    """Shown above the verdicts."""
    scenario: str
    """A bundled name, or a path from this file."""
    learner: str = "mappo"
    """As for `-c`."""
    seeds: int = Field(3, ge=1, le=limits.SEEDS)
    """Training seeds."""
    figures: tuple[StudyFigure, ...] = ()
    claims: tuple[Claim, ...] = ()
    variations: dict[str, dict[str, Any]] = Field({})
    """Named sets of overrides. A measure's own `set` wins over them."""
