"""Options that several commands share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from typing import Any

from hoverbench.errors import InputError
from hoverbench.scenario.levels import LEVELS

_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_FLAGS: dict[str, dict[str, Any]] = {
    "-c": {
        "dest": "controllers",
        "metavar": "NAME[:KEY=VALUE,...]",
        "help": "a controller; repeat for more",
        **_REPEATED,
    },
    "--set": {"metavar": "KEY=VALUE", "help": "override a scenario key, as in drones.count=4", **_REPEATED},
    "--sweep": {"metavar": "KEY=V1,V2", "help": "run each of these values of a scenario key", **_REPEATED},
    "--plugin": {"metavar": "FILE", "help": "load components from a Python file", **_REPEATED},
    "--episodes": {"type": int, "metavar": "N", "help": "test episodes (default: the scenario's)"},
    "--seeds": {"type": int, "metavar": "N", "help": "training seeds for each learner"},
    "--jobs": {"type": int, "metavar": "N", "help": "local processes (default: one a core)"},
    "--cluster": {"metavar": "ADDRESS", "help": "run the jobs on this Dask scheduler"},
    "--store": {
        "metavar": "DIR_OR_URI",
        "help": "where results are kept (default: MLFLOW_TRACKING_URI, else ./mlflow)",
    },
    "--timeout": {"type": float, "metavar": "SECONDS", "help": "fail a job that runs for longer than this"},
    "--force": {"action": "store_true", "help": "train and score again, even if nothing has changed"},
    "--metric": {"default": "reward", "help": "rank by this metric (default: reward)"},
    "--sees": {
        "choices": tuple(LEVELS),
        "help": "only controllers that see this",
        **_REPEATED,
    },
    "--json": {"action": "store_true", "help": "print one JSON document"},
}


def add(parser: ArgumentParser, names: str) -> None:
    for name in names.split():
        parser.add_argument(*(("-c", "--controller") if name == "-c" else (name,)), **_FLAGS[name])


def keyed(texts: Iterable[str], parse: Callable[[str], tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in map(parse, texts):
        if key in values:
            raise InputError(f"{key} is given twice on the command line")
        values[key] = value
    return values


def settings(arguments: Namespace) -> dict[str, Any]:
    """--set, with --episodes as one more key."""
    from hoverbench.scenario.options import parse_setting

    episodes = getattr(arguments, "episodes", None)
    texts = arguments.set if episodes is None else [*arguments.set, f"evaluation.episodes={episodes}"]
    return keyed(texts, parse_setting)
