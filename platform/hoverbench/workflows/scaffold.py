"""`hoverbench new`: a small installable package around one working component."""

import json
import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

import jinja2

from hoverbench.components.columns import is_reserved
from hoverbench.components.registry import Registry
from hoverbench.components.source import own_libraries
from hoverbench.errors import InputError
from hoverbench.files import write_atomic
from hoverbench.log import log
from hoverbench.running.runner import Runner
from hoverbench.scenario.kinds import KINDS
from hoverbench.scenario.options import spell
from hoverbench.workflows.gate.regress import SEEDS, record


def scaffold(kind: str, name: str, parent: Path = Path()) -> Path:
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 40:
        raise InputError(
            f"'{name}' cannot name a package; use a letter, then up to 39 small letters, digits and hyphens"
        )
    registry, folder = Registry(), parent / name
    if taken := registry.named(name):
        raise InputError(f"the name '{name}' is taken by {registry.origins[taken[0]]}")
    if kind == "metric" and is_reserved(name):
        raise InputError(f"the results have a column '{name}' of their own; choose another name")
    if folder.exists():
        raise InputError(f"{folder} exists already; choose another name")
    words = [*re.split("[-_]", name.removesuffix(f"-{kind}")), kind]
    # With more words around it, `json` shadows no module and `none` is no keyword.
    module, title = "_".join(["hoverbench", *words]), "".join(map(str.title, words))
    setting = "" if kind in ("controller", "learner") else ".".join(KINDS[kind].path)
    choice = [name] if kind == "metric" else name
    values = {
        "kind": kind,
        "name": name,
        "module": module,
        "title": title,
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "source": _git_source(),
        "pins": {
            name: version.partition("+")[0]
            for name, version in own_libraries().items()
            if name != "python" and version != "absent"
        },
        "setting": setting and shlex.quote(f"{setting}={spell(choice)}"),
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("hoverbench.workflows"), keep_trailing_newline=True
    )
    for path, template in {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        ".gitignore": "gitignore",
        f"{module}.py": f"{kind}.py",
        f"tests/test_{module}.py": "test.py",
        "requirements-ci.txt": "requirements-ci.txt",
        ".github/workflows/ci.yml": "ci.yml",
    }.items():
        write_atomic(folder / path, templates.get_template(f"{template}.jinja").render(values))
    if kind == "learner":
        log.info(f"Training {SEEDS} short seeds of the new learner, to record its baseline.json.")
    with Runner(Registry([folder / f"{module}.py"]), log=False, quiet=kind != "learner") as runner:
        controllers, settings = (["sweep"], {setting: choice}) if setting else ([name], {})
        record(folder / "baseline.json", runner, ["paper"], controllers, settings, start=folder)
    return folder


def _git_source() -> str | None:
    """The commit from which pip installed hoverbench, if another machine could fetch it."""
    origin = json.loads(metadata.distribution("hoverbench").read_text("direct_url.json") or "{}")
    is_remote = "vcs_info" in origin and not origin["url"].startswith("file:")
    return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}" if is_remote else None
