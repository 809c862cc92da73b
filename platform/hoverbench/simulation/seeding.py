"""One generator for each (seed, split, run, episode, stream), so that every comparison is paired."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

Split = Literal["train", "validation", "test"]
Stream = Literal[
    "users",
    "starts",
    "channel",
    "faults",
    "controller",
    "demand",
    "learner",
    "redrawn",
    "association",
    "objective",
    "metric",
]
# These numbers enter every seed. Add new ones, and never change one.
_SPLITS: dict[Split, int] = {"train": 0, "validation": 1, "test": 2}
_STREAMS: dict[Stream, int] = {
    "users": 0,
    "starts": 1,
    "channel": 2,
    "faults": 3,
    "controller": 4,
    "demand": 5,
    "learner": 6,
    "redrawn": 7,
    "association": 8,
    "objective": 9,
    "metric": 10,
}


@dataclass(frozen=True)
class Episodes:
    split: Split
    indices: Sequence[int]
    run: int = 0  # the training seed; validation and test episodes are the same for all

    def __len__(self) -> int:
        return len(self.indices)

    def batches(self, size: int) -> Iterator["Episodes"]:
        for first in range(0, len(self), size):
            yield replace(self, indices=self.indices[first : first + size])

    def rngs(self, seed: int, stream: Stream) -> Sequence[np.random.Generator]:
        return _Generators(seed, self, stream)


class _Generators(Sequence[np.random.Generator]):
    """Made on first use: seeding costs as much as three simulated steps."""

    def __init__(self, seed: int, episodes: Episodes, stream: Stream) -> None:
        self._key = seed, episodes, stream

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        seed, episodes, stream = self._key
        fixed = [_SPLITS[episodes.split], _STREAMS[stream]]
        # Fixed-width words: with bare integers, a large seed could alias another seed's episode.
        words = np.array([[seed, episodes.run, k, *fixed] for k in episodes.indices], np.uint64)
        return [np.random.default_rng(row) for row in words.view(np.uint32)]

    def __len__(self) -> int:
        return len(self._key[1])

    def __getitem__(self, index: Any) -> Any:
        return self._generators[index]

    def __iter__(self) -> Iterator[np.random.Generator]:
        return iter(self._generators)
