"""MLflow's own server with our pages in it, on loopback, since it has no login."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import requests

from hoverbench.errors import InputError
from hoverbench.store.connection import Connection

STORE_VARIABLE = "HOVERBENCH_UI_STORE"  # tells the pages in the server which store to read
_HOST, _USUAL_PORT, _PATIENCE_S = "127.0.0.1", 5000, 90


def _free_port(wanted: int | None) -> int:
    for port in [_USUAL_PORT, 0] if wanted is None else [wanted]:
        with contextlib.suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"port {wanted} is busy or not allowed; give another with --port")


@contextlib.contextmanager
def serve(
    connection: Connection, port: int | None, page: str
) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Gives the page's whole address once it is ready, and stops the server afterwards."""
    port = _free_port(port)
    environment = os.environ | {
        # These are not arguments, where others could read a password.
        STORE_VARIABLE: str(connection.database or connection.uri),
        "MLFLOW_BACKEND_STORE_URI": "sqlite:///unused.db" if connection.is_server else connection.uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # saves 15 processes
        "MLFLOW_SERVER_DISABLE_SECURITY_MIDDLEWARE": "false",  # which checks the Host header
        "PYTHONSAFEPATH": "1",  # so that a signal.py in the working folder shadows nothing
        "PATH": os.devnull,  # MLflow contacts the Docker daemon if it finds `docker`
    }
    options = [f"--host={_HOST}", f"--port={port}", "--workers=1", "--app-name=hoverbench"]
    with (
        tempfile.TemporaryFile() as log,
        requests.Session() as session,
        tempfile.TemporaryDirectory() as scratch,
    ):
        folder = scratch if connection.is_server else connection.database and connection.database.parent
        command = [sys.executable, "-m", "mlflow", "server", *options]
        server = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
        try:
            address = f"http://{_HOST}:{port}"
            deadline = time.monotonic() + _PATIENCE_S
            session.trust_env = False
            while not _answers(session, address):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise InputError(
                        f"MLflow's server did not start: {log.read()[-400:].decode(errors='replace')}"
                    )
                time.sleep(0.2)
            session.get(address + page)  # reads the store, so that the first visit is quick
            yield address + page, server
        finally:
            server.terminate()
            server.wait()


def _answers(session: requests.Session, address: str) -> bool:
    try:
        return session.get(f"{address}/health", timeout=2).ok
    except requests.RequestException:
        return False
