import os
import subprocess
import sys

import pytest

from hoverbench.components.registry import Registry
from support import CENTROID, REGISTRY, plugin, write


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import no_such_module", "ModuleNotFoundError: No module named 'no_such_module'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (
            CENTROID.replace("hoverbench_controllers", "hoverbench_controller"),
            "did you mean 'hoverbench_controllers'",
        ),
        (CENTROID.replace("@hb.hookimpl", ""), "it registers nothing"),
        (CENTROID.replace("[Centroid]", "[Centroid()]"), "return the class Centroid"),
        (CENTROID.replace("name =", "name: str ="), "with no annotation"),
        (
            "from dataclasses import dataclass" + CENTROID.replace("class C", "@dataclass\nclass C"),
            "remove @dataclass",
        ),
        (CENTROID.replace('"local"', '"all"'), 'needs sees = "local"'),
        (CENTROID.replace('"centroid"', '"a b"'), "needs name ="),
        (CENTROID.replace("def start", "def begin"), "lacks start()"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_broken_plugin_is_named_and_the_rest_works(cli, text, cause):
    done = cli("list --plugin", write("broken.py", text), "--plugin", plugin("fine", "xy"))
    assert (done.code, "fine" in done.out, "sweep" in done.out) == (0, True, True)
    assert "broken.py" in done.err
    assert cause in done.err


def test_two_components_of_one_name_name_both_origins(cli):
    done = cli("list --plugin", write("mine.py", CENTROID.replace('"centroid"', '"sweep"')))
    assert done.code == 2
    assert "mine.py" in done.err
    assert "hoverbench_plugins.controllers" in done.err


def test_entry_points_of_one_name_both_load(monkeypatch, tmp_path):
    for name in ("one_pack", "two_pack"):
        plugin(name, "xy")
        write(f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
        write(f"{name}-1.dist-info/entry_points.txt", f"[hoverbench]\nsame = {name}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert {"one_pack", "two_pack"} <= Registry(["one_pack.py"]).of_kind("controller").keys()


def test_every_built_in_parameter_is_described():
    for component in REGISTRY.origins:
        assert component.__doc__
        assert all(field.description for field in component.model_fields.values()), component.name


def test_a_library_on_pythonpath_is_not_read_as_the_plugins_own_source():
    library = write("modules/site-packages/big.py", "").resolve()
    write("mine.py", "import big")
    code = "from pathlib import Path; from hoverbench.components.source import find_source; "
    code += "found = find_source([Path('mine.py')]); print(len(found.files), *found.libraries)"
    environment = os.environ | {"PYTHONPATH": str(library.parent)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1 big\n"
