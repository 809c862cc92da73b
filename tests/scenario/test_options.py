import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

import hoverbench as hb
from hoverbench.running.grid import make_cells
from hoverbench.scenario.options import parse_controller, parse_setting, parse_sweep, spell
from support import REGISTRY

PIECES = [
    *"=,:[]{}'\"&*!<#-?|>%@ \n\\\0\ud800",
    *(
        "<<",
        "1",
        "-1",
        "1e999",
        ".nan",
        "null",
        "true",
        "9" * 50,
        "name",
        "path",
        "trace",
        "groups",
        "a" * 300,
    ),
]
NOISE = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)
KEYS = [
    "steps",
    "drones",
    "drones.start",
    "users.mobility",
    "users.mobility.name",
    "area_m.0",
    "controllers",
    "name",
]


def test_values_are_yaml_and_commas_inside_them_are_kept():
    assert parse_setting("area_m=[2e3, 10]") == ("area_m", [2000.0, 10])
    assert parse_sweep("wind_mps=[0,0],[5,0]") == ("wind_mps", [[0, 0], [5, 0]])
    assert parse_controller("x:a=1,b='c,d',e={f: 1, g: 2}") == {
        "name": "x",
        "a": 1,
        "b": "c,d",
        "e": {"f": 1, "g": 2},
    }


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.sampled_from(["true", "1e3", "a b", "a,b", "x.y", "null", "é"]),
        st.lists,
    )
)
def test_a_spelled_value_reads_back(value):
    assert parse_controller(f"x:key={spell(value)}")["key"] == value


@settings(max_examples=400)
@given(
    st.sampled_from(KEYS) | NOISE, NOISE, st.sampled_from(["mappo:width=", "mappo:checkpoint=", "sweep:", ""])
)
def test_any_option_gives_cells_or_our_own_error(key, value, prefix):
    for build in [
        lambda: {"settings": dict([parse_setting(f"{key}={value}")])},
        lambda: {"sweep": dict([parse_sweep(f"{key}={value}")])},
        lambda: {"controllers": [prefix + value]},
    ]:
        with contextlib.suppress(hb.InputError):
            assert make_cells(REGISTRY, ["paper"], **build())
