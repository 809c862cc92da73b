"""Settings merged from files and options, which remember where each key came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hoverbench import limits
from hoverbench.errors import InputError
from hoverbench.files import read_bytes
from hoverbench.scenario.kinds import MODELS
from hoverbench.scenario.parameters import BadKeyError
from hoverbench.scenario.yaml_reader import KeyPath, parse_yaml

Model = TypeVar("Model", bound=BaseModel)
_COMPONENTS = {kind.path for kind in MODELS.values()}


@dataclass(frozen=True)
class Origin:
    place: str  # "site.yaml, line 4", or the option as typed
    folder: Path = Path()  # where its relative paths start


@dataclass(frozen=True)
class SourcedValues:
    values: dict[str, Any]
    origins: dict[KeyPath, Origin] = field(default_factory=lambda: {(): Origin("settings")})

    @classmethod
    def read(cls, path: Path, shown_as: str | None = None) -> "SourcedValues":
        source, folder = shown_as or str(path), path.resolve().parent
        values, lines = parse_yaml(read_bytes(path, limits.YAML_BYTES), source)
        if not isinstance(values, dict):
            raise InputError(f"{source}: expected lines of `key: value`, such as `extends: paper`")
        origins = {key: Origin(f"{source}, line {line}", folder) for key, line in lines.items()}
        return cls(values, {(): Origin(source, folder), **origins})

    def merged(self, top: "SourcedValues") -> "SourcedValues":
        """Mappings merge key by key. Anything else, and a component of another name, is replaced."""
        origins = dict(self.origins)

        def merge(old: Any, new: Any, path: KeyPath) -> Any:
            if path in _COMPONENTS:
                old, new = ({"name": value} if isinstance(value, str) else value for value in (old, new))
                if isinstance(old, dict) and isinstance(new, dict):
                    old = old if new.get("name", old.get("name")) == old.get("name") else None
            if isinstance(old, dict) and isinstance(new, dict):
                return old | {key: merge(old.get(key), item, (*path, str(key))) for key, item in new.items()}
            for stale in [key for key in origins if key[: len(path)] == path]:
                del origins[stale]
            return new

        values = merge(self.values, top.values, ())
        return SourcedValues(values, origins | top.origins)

    def with_setting(self, key: str, value: Any, origin: Origin) -> "SourcedValues":
        path = tuple(key.split("."))
        limits.enforce(f"{origin.place}: the depth of the key", len(path), limits.YAML_DEPTH)
        for part in reversed(path):
            value = {part: value}
        blamed = [path[:length] for length in range(1, len(path) + 1)]
        return self.merged(
            SourcedValues(value, {p: origin for p in blamed if p == path or p not in self.origins})
        )

    def with_settings(self, settings: Mapping[str, Any], origins: Mapping[str, Origin]) -> "SourcedValues":
        """Outer keys and names go first, so that choosing a component drops no parameter set beside it."""
        sourced = self
        for key in sorted(settings, key=lambda key: key.removesuffix(".name").count(".")):
            sourced = sourced.with_setting(key, settings[key], origins[key])
        return sourced

    def origin(self, path: KeyPath) -> Origin:
        return next(self.origins[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.origins)

    def error(self, path: KeyPath, cause: str) -> InputError:
        return InputError(": ".join(filter(None, [self.origin(path).place, ".".join(path), cause])))

    def validate(self, model: type[Model], values: Any, path: KeyPath = ()) -> Model:
        """Validate the values found at `path`; the first fault becomes an error that names its origin."""
        try:
            return model.model_validate(
                values, context={"folder_of": lambda key: self.origin((*path, key)).folder}
            )
        except (AttributeError, TypeError) as error:  # from a plugin's own __init__ or validator
            raise self.error(path, f"{type(error).__name__}: {error}") from None
        except ValidationError as error:
            fault = max(error.errors(), key=lambda found: found["type"] == "value_error")
        # A union's branches appear in the location too, under their type's name.
        where = path + tuple(str(part) for part in fault["loc"] if "[" not in str(part))
        cause = fault.get("ctx", {}).get("error")
        if isinstance(cause, BadKeyError):
            where += tuple(cause.key.split("."))
        if fault["type"] == "missing":
            cause = "is required"
        elif fault["type"] == "less_than_equal":
            cause = f"{fault['input']!r:.40} is above the limit of {fault['ctx']['le']:,}"
        elif fault["type"] in ("tuple_type", "too_long", "too_short"):
            most = fault.get("ctx", {}).get("max_length")
            size = f" of at most {most} values" if most else ""
            cause = f"expected a list{size} in [brackets], not {fault['input']!r:.60}"
        elif fault["type"] == "model_type":
            cause = f"expected a mapping of keys, not {fault['input']!r:.60}"
        raise self.error(where, str(cause or f"{fault['msg'].lower()}, not {fault['input']!r:.60}"))
