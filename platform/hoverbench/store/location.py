"""Where a store is, worked out without the second that importing MLflow takes."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit


def address(location: str | Path | None) -> str:
    """A folder or a URI. By default it is MLFLOW_TRACKING_URI, else ./mlflow."""
    return str(location or os.environ.get("MLFLOW_TRACKING_URI") or "mlflow")


def database_path(given: str) -> Path | None:
    """None for a store that is not SQLite."""
    if given.startswith("sqlite:///"):
        from sqlalchemy import make_url

        return Path(make_url(given).database or "").resolve()
    if given.startswith("file:"):
        given = unquote(urlsplit(given).path)
    elif "://" in given or given == "databricks":
        return None
    path = Path(given).expanduser().resolve()
    return path if path.suffix == ".db" and not path.is_dir() else path / "mlflow.db"


def is_new(location: str | Path | None) -> bool:
    database = database_path(address(location))
    return database is not None and not os.path.exists(database)  # noqa: PTH110  # never raises


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]*@", "", text)
