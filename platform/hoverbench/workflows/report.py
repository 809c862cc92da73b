"""`hoverbench report`, for Python."""

from collections.abc import Sequence
from pathlib import Path

from hoverbench.errors import InputError
from hoverbench.reports.site.pages import Site
from hoverbench.reports.site.static import write_site
from hoverbench.results.boards import Results
from hoverbench.store.reading import read_results
from hoverbench.store.runs import Store


def report(
    scenario: Results | str | Path | Sequence[str | Path] | None = None,
    *,
    out: str | Path = "report",
    store: str | Path | None = None,
    metric: str = "reward",
    sees: str | Sequence[str] | None = None,
) -> Path:
    """Writes the stored results of a scenario, or what `hb.run` returned, and gives the front page's path."""
    source = Store(store, write=False)
    if isinstance(scenario, Results):
        results = Results(scenario.rows, metric)
    else:
        results = read_results(source, scenario, metric, sees)
    if not results:
        raise InputError("the store holds no such results yet; run `hoverbench run paper` first")
    return write_site(Site(results, source.first_episode, metric), Path(out))
