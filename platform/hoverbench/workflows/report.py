"""`hoverbench report`, for Python."""

from collections.abc import Sequence
from pathlib import Path

from hoverbench.errors import InputError
from hoverbench.reports.report import write_report
from hoverbench.results.boards import Results
from hoverbench.workflows.leaderboard import leaderboard


def report(
    scenario: Results | str | Path | Sequence[str | Path] | None = None,
    *,
    out: str | Path = "report",
    store: str | Path | None = None,
    metric: str = "reward",
    sees: str | Sequence[str] | None = None,
) -> Path:
    """Writes the stored results of a scenario, or what `hb.run` returned, and gives the front page's path."""
    if isinstance(scenario, Results):
        results = Results(scenario.rows, metric)
    else:
        results = leaderboard(scenario, store=store, metric=metric, sees=sees)
    if not results:
        raise InputError("the store holds no such results yet; run `hoverbench run paper` first")
    return write_report(results, Path(out))
