"""The small languages of -c, --set and --sweep. Values are YAML."""

import json
import math
import re
from typing import Any

from hoverbench.errors import InputError
from hoverbench.scenario.yaml_reader import parse_yaml

_LARGEST_BARE_TOLERANCE = 0.1
_KEY = re.compile(r"[\w-]+(\.[\w-]+)*")


def parse_setting(text: str) -> tuple[str, Any]:
    """`drones.count=4`"""
    key, value = _split_assignment(text, f"--set {text}")
    return key, _value(value, f"--set {text}")


def parse_sweep(text: str) -> tuple[str, list[Any]]:
    """`drones.count=3,4,5`"""
    key, values = _split_assignment(text, f"--sweep {text}")
    return key, parse_values(values, f"--sweep {text}")


def parse_search(text: str) -> tuple[str, str]:
    """`width=32..256` or `width=32,64`"""
    return _split_assignment(text, f"--search {text}")


def parse_values(text: str, source: str) -> list[Any]:
    return [_value(value, source) for value in _split_commas(text)]


def parse_controller(text: str) -> dict[str, Any]:
    """`mappo:width=128,depth=3`"""
    name, _, parameters = text.partition(":")
    if "," in name:
        raise InputError(f"-c {text}: give one controller for each -c")
    spec: dict[str, Any] = {"name": name.strip()}
    for item in _split_commas(parameters) if parameters.strip() else ():
        key, value = _split_assignment(item, f"-c {text}")
        if key in spec:
            raise InputError(f"-c {text}: {key} is given twice")
        spec[key] = _value(value, f"-c {text}")
    return spec


def parse_tolerance(text: str) -> float:
    """`1%` or `0.01`"""
    number = text.strip().removesuffix("%").strip()
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not 0 <= value < 100:
        raise InputError(
            f"--tolerance {text}: give a percentage below 100, such as 0.5%, or a share, such as 0.005"
        )
    if text.strip().endswith("%"):
        return value / 100
    if value > _LARGEST_BARE_TOLERANCE:
        raise InputError(
            f"--tolerance {text} could mean {value:g}% or {100 * value:g}%; write it with a % sign"
        )
    return value


def spell(value: Any) -> str:
    """A value as these parsers would read it back."""
    if isinstance(value, str) and re.fullmatch(r"[\w./~][\w./-]*", value) and _value(value, "") == value:
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return json.dumps(value, default=str, ensure_ascii=False)


def _split_assignment(text: str, source: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not _KEY.fullmatch(key.strip()):
        raise InputError(f"{source}: expected KEY=VALUE, not '{text}'")
    return key.strip(), value


def _value(text: str, source: str) -> Any:
    if not text.strip():
        raise InputError(f"{source}: a value is missing")
    return parse_yaml(text, source)[0]


def _split_commas(text: str) -> list[str]:
    """Commas inside brackets or quotes belong to their value."""
    parts, depth, start = [], 0, 0
    for token in re.finditer(r"""[][{},]|"(?:\\.|[^"\\])*"|'[^']*'""", text):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        elif token[0] == "," and depth == 0:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]
