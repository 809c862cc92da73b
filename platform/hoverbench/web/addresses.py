"""The addresses of the served site."""

from dataclasses import dataclass
from urllib.parse import urlencode

from hoverbench.reports.site.addresses import Addresses, View
from hoverbench.results.rows import Row
from hoverbench.store.content import CHECKPOINT
from hoverbench.store.experiments import link

ROOT = "/leaderboard"


@dataclass
class Served(Addresses):
    mlflow: str = ""  # the server that holds the runs, if it is another

    def front(self) -> str:
        return ROOT

    def board(self, view: View) -> str:
        return f"{ROOT}/{view.fingerprint}{self._query(view)}"

    def comparison(self, view: View) -> str:
        return f"{ROOT}/{view.fingerprint}/compare"

    def figure(self, view: View | None, name: str, suffix: str) -> str:
        if view is None:
            return f"{ROOT}/figures/{name}.{suffix}"
        return f"{ROOT}/{view.fingerprint}/figures/{name}.{suffix}{self._query(view)}"

    def replay(self, row: Row) -> str:
        return f"{ROOT}/{row.fingerprint}/replays/{row.key}.js"

    def kept_in_forms(self, view: View) -> dict[str, str]:
        state = {"metric": None if view.metric == "reward" else view.metric, "sees": view.sees}
        return {key: value for key, value in state.items() if value}

    def in_mlflow(self, row: Row) -> dict[str, str]:
        runs, kind = f"{self.mlflow}/#/experiments/{row.experiment_id}/runs", "?workflowType=machine_learning"
        links = {"MLflow run": f"{runs}/{row.run_id}{kind}"}
        if row.error:
            return links | {"traceback": f"{runs}/{row.run_id}/artifacts/traceback.txt{kind}"}
        links["curves"] = f"{runs}/{row.run_id}/model-metrics{kind}"
        for trial in row.trials if row.learned else ():
            text = "checkpoint" if len(row.trials) == 1 else f"checkpoint {trial.seed}"
            links[text] = f"{runs}/{trial.run_id}/artifacts/{CHECKPOINT}{kind}"
        return links

    def mlflow_view(self, row: Row) -> str | None:
        return link(self.mlflow, row.experiment_id or "")

    def _query(self, view: View) -> str:
        query = urlencode([*self.kept_in_forms(view).items(), *(("row", key) for key in view.rows)])
        return f"?{query}" if query else ""
