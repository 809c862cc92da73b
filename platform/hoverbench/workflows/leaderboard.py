"""`hoverbench leaderboard`, for Python."""

from collections.abc import Sequence
from pathlib import Path

from hoverbench.results.boards import Results
from hoverbench.store.reading import read_results
from hoverbench.store.runs import Store


def leaderboard(
    scenario: str | Path | Sequence[str | Path] | None = None,
    *,
    store: str | Path | None = None,
    metric: str = "reward",
    sees: str | Sequence[str] | None = None,
) -> Results:
    """The stored rows of a scenario, given by name, file or fingerprint; by default, of all."""
    return read_results(Store(store, write=False), scenario, metric, sees)
