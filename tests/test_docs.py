"""The docs' own code and commands are run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from hoverbench import limits
from hoverbench.cli import COMMANDS
from hoverbench.components.columns import CORE_COLUMNS
from hoverbench.components.hooks import BASES
from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
# `pip` installs into a folder of the test's own, and `make` only shows what it would do.
STAND_INS = f"""
pip() {{
  {sys.executable} -m pip install -q --no-index --no-build-isolation --target "$PYTHONPATH" .
}}
make() {{ command make --dry-run -C {ROOT} "$@"; }}
"""


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if "```sh" in page.read_text()], ids=name)
def test_a_pages_commands_work_on_its_own_files(page, store, cli, monkeypatch):
    site = Path("site").resolve()
    monkeypatch.setenv("PYTHONPATH", str(site))
    lines = []
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            assert f"`{title}`" in page.read_text(), "GitHub hides a block's title, so the text must name it"
            write(title, text)
        elif language == "sh":
            lines += text.splitlines()
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "hoverbench" and ">" not in arguments:  # in this process, which spares the imports
            monkeypatch.syspath_prepend(site)
            done = cli("", *arguments)
            assert done.code == 0, line + done.out + done.err
        else:
            done = subprocess.run(
                ["bash", "-c", STAND_INS + line], capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, line + done.stdout + done.stderr


def test_the_parameter_reference_is_current(cli):
    assert cli("list --markdown").out == (ROOT / "docs/parameters.md").read_text(), "run `make docs`"


def test_every_command_hook_metric_and_limit_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    wanted = [
        *(f"hoverbench {command}" for command in COMMANDS),
        *BASES,
        *(f"`{metric}`" for metric in CORE_COLUMNS),
    ]
    assert [words for words in wanted if words not in text] == []
    stated = (ROOT / "docs/limits.md").read_text()
    assert [
        key for key, value in vars(limits).items() if key.isupper() and f"| {value:,} |" not in stated
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", Path(path).read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
