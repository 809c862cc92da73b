"""The `mlflow.app` entry point: MLflow's own server, with the leaderboard's routes added."""

import contextlib
import os
from typing import Any

import flask

from hoverbench.errors import InputError
from hoverbench.reports.site.addresses import View
from hoverbench.reports.site.pages import Site
from hoverbench.results.boards import Results
from hoverbench.store.runs import Store
from hoverbench.store.server import STORE_VARIABLE
from hoverbench.web.addresses import ROOT, Served
from hoverbench.web.live import LiveSite

_POLICY = (
    "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; script-src 'self' 'unsafe-inline'"
)


def create_app() -> Any:
    from mlflow.server import app
    from mlflow.server.constants import BACKEND_STORE_URI_ENV_VAR
    from mlflow.server.fastapi_app import create_fastapi_app

    store = Store(os.environ.get(STORE_VARIABLE) or os.environ[BACKEND_STORE_URI_ENV_VAR], write=False)
    app.register_blueprint(leaderboard_routes(store))
    if store.connection.is_server:  # this server's own MLflow pages would be empty
        app.before_request(lambda: flask.redirect(ROOT) if flask.request.path == "/" else None)
    return create_fastapi_app(app)


def leaderboard_routes(store: Store) -> flask.Blueprint:
    routes, live = flask.Blueprint("hoverbench", __name__, url_prefix=ROOT), LiveSite(store)
    addresses = Served(store.connection.name.rstrip("/") if store.connection.is_server else "")

    @routes.get("/", strict_slashes=False)
    def front() -> str:
        return live.current().front_page(addresses)

    @routes.get("/<fingerprint>")
    def board(fingerprint: str) -> str:
        return live.current().board_page(_view(fingerprint), addresses)

    @routes.get("/<fingerprint>/compare")
    def comparison(fingerprint: str) -> str:
        return live.current().comparison_page(_view(fingerprint), addresses)

    @routes.get("/figures/<name>.<any(png, pdf):suffix>")
    @routes.get("/<fingerprint>/figures/<name>.<any(png, pdf):suffix>")
    def figure(name: str, suffix: str, fingerprint: str | None = None) -> flask.Response:
        content = live.figure(_view(fingerprint) if fingerprint else None, name, suffix)
        return flask.Response(content, mimetype="image/png" if suffix == "png" else "application/pdf")

    @routes.get("/<fingerprint>/replays/<key>.js")
    def replay(fingerprint: str, key: str) -> flask.Response:
        return flask.Response(live.current().replay(fingerprint, key) or "", mimetype="text/javascript")

    @routes.errorhandler(InputError)
    def problem(error: InputError) -> tuple[str, int]:
        with contextlib.suppress(InputError):
            return live.current().problem_page(str(error), addresses), 404
        return Site(Results([]), store.first_episode).problem_page(str(error), addresses), 503

    @routes.after_request
    def with_headers(response: flask.Response) -> flask.Response:
        response.headers.update({"Cache-Control": "no-cache", "Content-Security-Policy": _POLICY})
        return response

    return routes


def _view(fingerprint: str) -> View:
    query = flask.request.args
    return View(
        fingerprint, query.get("metric") or "reward", query.get("sees") or None, tuple(query.getlist("row"))
    )
