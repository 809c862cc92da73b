"""Tuning trials as MLflow runs, in an experiment of their own that no leaderboard reads."""

import json
import time
from collections.abc import Collection, Iterable

from mlflow.entities import Metric
from mlflow.exceptions import MlflowException

from hoverbench.results.tuning import Attempt, budget_note
from hoverbench.store.connection import Connection
from hoverbench.store.content import as_params
from hoverbench.store.experiments import display_name
from hoverbench.store.search import Found, find_runs

_EXPERIMENT, _SEARCH, _SUBJECT = "hoverbench.tuning", "hoverbench.search", "hoverbench.subject"
_ATTEMPT, _WINNER, _SCENARIO = "hoverbench.attempt", "hoverbench.winner", "hoverbench.scenario"


class TuningLog:
    """A `search` key names trials that can be compared. A `subject` names a controller on a scenario."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._client = connection, connection.client

    def attempts(self, search: str) -> list[Attempt]:
        return _attempts(self._find(_SEARCH, search))

    def add(self, attempt: Attempt, scenario: str, search: str, subject: str) -> None:
        tags = {
            _SEARCH: search,
            _SUBJECT: subject,
            _SCENARIO: scenario,
            _ATTEMPT: json.dumps(vars(attempt), default=str),
        }
        metrics = (
            []
            if attempt.reward is None
            else [Metric("validation_reward", attempt.reward, int(time.time() * 1000), 0)]
        )
        with self._connection.writing():
            run_id = self._client.create_run(
                self._home(), tags=tags, run_name=display_name(attempt.controller, 250)
            ).info.run_id
            values = {"scenario": scenario, "search": search, "trial": attempt.number, **attempt.parameters}
            self._client.log_batch(run_id, metrics, as_params(values), synchronous=True)
            self._client.set_terminated(run_id, "FAILED" if attempt.error else "FINISHED")

    def abandon(self, search: str) -> None:
        """Its trials still count towards their subject's budget."""
        runs = self._find(_SEARCH, search)
        with self._connection.writing():
            for run in runs:
                self._client.set_tag(run.run_id, _SEARCH, "abandoned")

    def crown(self, search: str, best: Attempt, settings_key: str) -> None:
        (run, *_) = (
            run for run in self._find(_SEARCH, search) if _attempts([run])[0].controller == best.controller
        )
        with self._connection.writing():
            self._client.set_tag(run.run_id, _WINNER, settings_key)

    def budgets(self, settings_key: str, subject: str, changed: Collection[str]) -> list[str]:
        """A note for each search that these settings won, or that covered one of their `changed` keys."""
        won = {run.tags[_SUBJECT] for run in self._find(_WINNER, settings_key)}
        notes = []
        for one in sorted(won | {subject} if changed else won):
            attempts = _attempts(runs := self._find(_SUBJECT, one))
            if one in won or any(attempt.parameters.keys() & changed for attempt in attempts):
                notes.append(budget_note(runs[0].tags[_SCENARIO], attempts))
        return notes

    def _find(self, tag: str, value: str) -> list[Found]:
        with self._connection.translated():
            return find_runs(self._connection, self._experiment_ids(), tag, value)

    def _experiment_ids(self) -> list[str]:
        found = self._client.search_experiments(filter_string=f"tags.`{_EXPERIMENT}` = 'true'")
        return [experiment.experiment_id for experiment in found]

    def _home(self) -> str:
        name = "hoverbench tuning"
        while not (found := self._experiment_ids()):
            try:
                self._client.create_experiment(
                    name, self._connection.artifact_location("tuning"), {_EXPERIMENT: "true"}
                )
            except MlflowException as error:
                # Another command was first, or a deleted experiment still holds the name.
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
                name += "+"
        return found[0]


def _attempts(runs: Iterable[Found]) -> list[Attempt]:
    return sorted(
        (Attempt(**json.loads(run.tags[_ATTEMPT])) for run in runs), key=lambda attempt: attempt.number
    )
