"""Reading results back from a store."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hoverbench.errors import InputError, suggest
from hoverbench.results.boards import Results
from hoverbench.results.standing import mark_outdated, note_earlier_code, tell_owners_apart
from hoverbench.scenario.loading import expand
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.store.connection import Connection
from hoverbench.store.experiments import Experiment, find_experiments, fingerprint_of, scenario_names
from hoverbench.store.location import without_password
from hoverbench.store.runs import Store


def read_results(
    source: Store,
    scenario: str | Path | Sequence[str | Path] | None = None,
    metric: str = "reward",
    sees: str | Sequence[str] | None = None,
) -> Results:
    wanted = [scenario] if isinstance(scenario, str | Path) else scenario or []
    store = source.connection.given
    experiments = select_experiments(source.connection, wanted)
    order = {fingerprint_of(experiment): k for k, experiment in enumerate(experiments)}
    rows = source.rows([experiment.experiment_id for experiment in experiments])
    mark_outdated(rows)
    note_earlier_code(rows)
    tell_owners_apart(rows)
    # A copy of a scenario under another name shares its board, which keeps the name that it had first.
    names = {
        fingerprint_of(experiment): next((name for name in known if name in wanted), known[0])
        for experiment in experiments
        for known in [scenario_names(experiment)]
    }
    namesakes = {row.fingerprint: row for row in rows if row.scenario == names[row.fingerprint]}  # the newest
    for row in rows:
        namesake = namesakes.get(row.fingerprint)
        if namesake and row.scenario != namesake.scenario:
            row.settings = namesake.settings
        row.scenario, row.description = names[row.fingerprint], namesake.description if namesake else ""
        if store and row.command.startswith("hoverbench"):
            row.command += " " + shlex.quote(f"--store={without_password(str(store))}")
    rows.sort(key=lambda row: order[row.fingerprint])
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
            meant = {str(SourcedValues.read(Path(given)).values.get("name", Path(given).stem))} & known
        if not meant:
            raise InputError(
                f"the store {connection.name} has no results of '{given}'; {suggest(given, names)}"
            )
        wanted |= meant
    return [e for e in experiments if not wanted or wanted & {fingerprint_of(e), *scenario_names(e)}]
