"""A training run in one safetensors file: arrays and a JSON header, with no pickle."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hoverbench.components.learner import Arrays
from hoverbench.errors import InputError
from hoverbench.evaluation.survey import Physics
from hoverbench.files import write_atomic

FORMAT = 2
_GROUPS = ("weights", "state")


@dataclass
class Checkpoint:
    learner: str
    parameters: dict[str, Any]
    fingerprint: str  # of the world that it was trained on
    seed: int
    updates: int = 0
    train_steps: int = 0
    train_s: float = 0.0
    finished: bool = False
    best_reward: float | None = None
    curve: list[dict[str, float]] = field(default_factory=list)  # one point for each validation
    scenario: str = ""  # the name of that world,
    setting: dict[str, Any] = field(default_factory=dict)  # its keys, less the number of test episodes,
    physics: Physics = field(default_factory=dict)  # and its behaviour. Format 1 has none of the three.
    features_version: int = 1
    helpers: dict[str, str] = field(default_factory=dict)  # digests of the modules that a loose plugin loaded
    first_update: str = ""  # a checksum of the trainer after it
    weights: Arrays = field(default_factory=dict)  # the best policy on validation episodes
    state: Arrays = field(default_factory=dict)  # the trainer after its last update

    def to_bytes(self) -> bytes:
        arrays = {
            f"{group}/{name}": np.array(array, order="C")
            for group in _GROUPS
            for name, array in getattr(self, group).items()
        }
        header = json.dumps(
            {key: value for key, value in vars(self).items() if key not in _GROUPS}, default=str
        )
        metadata = {"format": str(FORMAT), "header": header, "sha256": checksum(header, arrays)}
        return safetensors.numpy.save(arrays, metadata)

    def save(self, path: Path) -> None:
        write_atomic(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                if "header" not in metadata:
                    raise InputError(f"{path}: not a hoverbench checkpoint")
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, OSError, TypeError) as error:
            raise InputError(f"{path}: damaged, or not a hoverbench checkpoint ({error})") from None
        if metadata.get("format") not in ("1", str(FORMAT)):
            raise InputError(f"{path}: checkpoint format {metadata.get('format')} needs a newer hoverbench")
        if metadata.get("sha256") != checksum(metadata["header"], arrays):
            raise InputError(f"{path}: the checkpoint is damaged: its checksum does not match")
        header = json.loads(metadata["header"])
        header.pop("reads", None)  # of format 1
        checkpoint = cls(**header)
        for key, array in arrays.items():
            group, _, name = key.partition("/")
            getattr(checkpoint, group)[name] = array
        return checkpoint


def checksum(header: str, arrays: Arrays) -> str:
    running = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        running.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return running.hexdigest()
