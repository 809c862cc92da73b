"""The base of everything that is configured from YAML."""

import glob
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hoverbench import limits
from hoverbench.errors import suggest


class BadKeyError(ValueError):
    """Raised by a validator of a whole section, to blame one dotted key inside it."""

    def __init__(self, key: object, cause: str) -> None:
        super().__init__(cause)
        self.key = str(key)


class Parameters(BaseModel):
    """Frozen, finite and closed to unknown keys. A docstring under a field is its description."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,  # so that a default of 1 and a given 1.0 have one fingerprint
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_"):  # pydantic's private attributes
            return super().__setattr__(name, value)
        raise AttributeError(
            f"self.{name} cannot be set: parameters are frozen, so keep state inside start()"
        )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise BadKeyError(key, f"unknown key; {suggest(key, cls.model_fields)}")
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_values(cls, value: Any, info: ValidationInfo) -> Any:
        # pydantic would read `count: true` as 1.
        if _holds_bool(value) and not _admits_bool(cls.model_fields[info.field_name or ""].annotation):
            raise ValueError("true and false are not valid here")
        return value


def _holds_bool(value: Any) -> bool:
    return any(map(_holds_bool, value)) if isinstance(value, list | tuple) else isinstance(value, bool)


def _admits_bool(annotation: Any) -> bool:
    return annotation in (bool, Any, list, tuple) or any(map(_admits_bool, get_args(annotation)))


def _locate(path: Path | str, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder_of"](info.field_name) if info.context else Path()
    return (folder / Path(path).expanduser()).resolve()


def _existing(path: Path, info: ValidationInfo) -> Path:
    path = _locate(path, info)
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    if path.stat().st_size > limits.DATA_BYTES:
        raise ValueError(f"{path} is above the limit of {limits.DATA_BYTES:,} bytes")
    return path


def _expand(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, str | Path):
        return value
    path = _locate(value, info)
    if path.is_file():
        return [path]
    pattern = f"{glob.escape(str(path))}/*" if path.is_dir() else str(path)
    return sorted(filter(Path.is_file, map(Path, glob.glob(pattern)))) or [path]  # noqa: PTH207


File = Annotated[Path, AfterValidator(_existing)]
"""A parameter that names a file, relative to the YAML file. Its content counts in fingerprints."""

Files = Annotated[tuple[File, ...], BeforeValidator(_expand)]
"""Like `File`, for one file, a list, a folder or a pattern such as `tracks/*.gpx`."""
