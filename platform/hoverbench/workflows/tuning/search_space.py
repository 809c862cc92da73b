"""The values that `tune` may try for a controller's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from hoverbench.components.kinds import Controller
from hoverbench.components.learner import Learner
from hoverbench.errors import InputError, suggest
from hoverbench.scenario.options import parse_values, spell

_LOGARITHMIC_FROM = 10  # the ratio of a range's ends


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    whole: bool

    @property
    def ends(self) -> list[Any]:
        return [self.low, self.high]

    def distribution(self) -> Any:
        from optuna.distributions import FloatDistribution, IntDistribution

        log = self.low > 0 and self.high >= _LOGARITHMIC_FROM * self.low
        return (
            IntDistribution(int(self.low), int(self.high), log)
            if self.whole
            else FloatDistribution(self.low, self.high, log)
        )

    def value(self, drawn: Any) -> Any:
        """Rounded to a thousandth of itself or of the range, so that the winner's text is short."""
        if self.whole:
            return int(drawn)
        for digits in range(3, 17):
            short = float(f"{drawn:.{digits}g}")
            if self.low <= short <= self.high and abs(short - drawn) <= (self.high - self.low) / 200:
                return short
        return drawn

    def drawn(self, value: Any) -> Any:
        """None for a value outside the range."""
        return value if isinstance(value, int | float) and self.low <= value <= self.high else None


@dataclass(frozen=True)
class Choices:
    ends: list[Any]

    def distribution(self) -> Any:
        from optuna.distributions import CategoricalDistribution

        # A value may be a list, which Optuna does not take.
        return CategoricalDistribution(range(len(self.ends)))

    def value(self, drawn: Any) -> Any:
        return self.ends[drawn]

    def drawn(self, value: Any) -> Any:
        return next((k for k, choice in enumerate(self.ends) if spell(choice) == spell(value)), None)


Space = dict[str, Range | Choices]


def search_space(controller: Controller, given: Mapping[str, Any]) -> Space:
    """From `given`, else the class's `search_space`, else its parameters' bounds. What -c sets is held."""
    fields, held = type(controller).model_fields, controller.model_fields_set
    for key in given:
        if key in held:
            raise InputError(f"--search {key}: -c already sets it")
    texts = given or {key: text for key, text in controller.search_space.items() if key not in held}
    space = {key: _parsed(key, text, fields) for key, text in texts.items()}
    if not (given or controller.search_space):
        own = {
            key: _declared(field)
            for key, field in fields.items()
            if key not in {*held, *Learner.model_fields}
        }
        space = {key: values for key, values in own.items() if values}
    if not space:
        example = next((key for key in fields if key not in Learner.model_fields), None)
        advice = f"; give one, as in --search {example}=LOW..HIGH" if example else ""
        raise InputError(f"{controller.name} has no free parameter with a range to search{advice}")
    return space


def _parsed(key: str, text: Any, fields: dict[str, FieldInfo]) -> Range | Choices:
    source = f"--search {key}={text}"
    if key not in fields:
        raise InputError(f"{source}: unknown parameter; {suggest(key, fields)}")
    if not isinstance(text, str):
        return Choices(list(text))
    if ".." not in text or "," in text:
        return Choices(parse_values(text, source))
    ends = parse_values(text.replace("..", ",", 1), source)
    if not (all(type(end) in (int, float) for end in ends) and ends[0] < ends[1] < float("inf")):
        raise InputError(f"{source}: a range is LOW..HIGH, with the lower number first")
    return Range(ends[0], ends[1], whole=_is_whole(fields[key]))


def _declared(field: FieldInfo) -> Range | Choices | None:
    if field.annotation is bool:
        return Choices([False, True])
    if get_origin(field.annotation) is Literal:
        return Choices(list(get_args(field.annotation)))
    bounds = {
        name: getattr(rule, name)
        for rule in field.metadata
        for name in ("ge", "gt", "le", "lt")
        if hasattr(rule, name)
    }
    low = bounds.get("ge", bounds.get("gt"))
    high = bounds.get("le", bounds.get("lt"))
    whole = _is_whole(field)
    if low is None or high is None:
        return None
    margin = 1 if whole else (high - low) / 1000  # keeps clear of an open bound
    return Range(low + margin if "gt" in bounds else low, high - margin if "lt" in bounds else high, whole)


def _is_whole(field: FieldInfo) -> bool:
    kinds = {field.annotation, *get_args(field.annotation)}
    return int in kinds and float not in kinds
