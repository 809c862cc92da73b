"""MLflow's own server on loopback, since it has no login."""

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

_HOST, _USUAL_PORT, _PATIENCE_S = "127.0.0.1", 5000, 90


def _free_port(wanted: int | None) -> int:
    for port in [_USUAL_PORT, 0] if wanted is None else [wanted]:
        with contextlib.suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise InputError(f"port {wanted} is busy or not allowed; give another with --port")


@contextlib.contextmanager
def serve(connection: Connection, port: int | None) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Gives the server's address once it answers, and stops it afterwards."""
    port = _free_port(port)
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": connection.uri,  # not an argument, where others could read a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # saves 15 processes
        "PYTHONSAFEPATH": "1",  # so that a signal.py in the working folder shadows nothing
        "PATH": os.devnull,  # MLflow contacts the Docker daemon if it finds `docker`
    }
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        _HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    folder = connection.database and connection.database.parent
    with tempfile.TemporaryFile() as log, requests.Session() as session:
        server = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
        try:
            address, deadline, session.trust_env = (
                f"http://{_HOST}:{port}",
                time.monotonic() + _PATIENCE_S,
                False,
            )
            while not _answers(session, address):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise InputError(
                        f"MLflow's server did not start: {log.read()[-400:].decode(errors='replace')}"
                    )
                time.sleep(0.2)
            yield address, server
        finally:
            server.terminate()
            server.wait()


def _answers(session: requests.Session, address: str) -> bool:
    try:
        return session.get(f"{address}/health", timeout=2).ok
    except requests.RequestException:
        return False
