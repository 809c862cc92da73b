"""Reading results back from a store."""

from collections.abc import Sequence
from pathlib import Path

from hoverbench.errors import InputError, suggest
from hoverbench.results.boards import Results
from hoverbench.scenario.draft import Draft
from hoverbench.scenario.loading import expand
from hoverbench.store.connection import Connection
from hoverbench.store.experiments import Experiment, find_experiments, fingerprint_of, scenario_names
from hoverbench.store.runs import Store


def leaderboard(
    scenario: str | Path | Sequence[str | Path] | None = None,
    *,
    store: str | Path | None = None,
    metric: str = "reward",
    sees: str | Sequence[str] | None = None,
) -> Results:
    """The stored rows of a scenario, given by name, file or fingerprint; by default, of all."""
    Results([], metric)  # refuses an unknown metric before the store is read
    source, wanted = (
        Store(store, write=False),
        [scenario] if isinstance(scenario, str | Path) else scenario or [],
    )
    experiments = select_experiments(source.connection, wanted)
    order = {fingerprint_of(experiment): k for k, experiment in enumerate(experiments)}
    rows = sorted(source.rows([e.experiment_id for e in experiments]), key=lambda row: order[row.fingerprint])
    asked = {fingerprint_of(e): name for e in experiments for name in scenario_names(e) if name in wanted}
    for row in rows:
        if asked.get(row.fingerprint, row.scenario) != row.scenario:  # it ran as a copy under another name
            row.scenario, row.description = asked[row.fingerprint], ""
    levels = [sees] if isinstance(sees, str) else sees
    return Results([row for row in rows if not levels or row.sees in levels], metric)


def select_experiments(connection: Connection, scenarios: Sequence[str | Path]) -> list[Experiment]:
    """In order of creation. A name selects all variants of a scenario."""
    with connection.translated():
        experiments = find_experiments(connection)
    names = {name for experiment in experiments for name in scenario_names(experiment)}
    known, wanted = names | set(map(fingerprint_of, experiments)), set()
    for given in map(str, scenarios):
        meant = set(map(str, expand(given))) & known
        if not meant and Path(given).is_file():
            meant = {str(Draft.read(Path(given)).values.get("name", Path(given).stem))} & known
        if not meant:
            raise InputError(
                f"the store {connection.name} has no results of '{given}'; {suggest(given, names)}"
            )
        wanted |= meant
    return [e for e in experiments if not wanted or wanted & {fingerprint_of(e), *scenario_names(e)}]
