import gzip
from pathlib import Path

import pytest

import hoverbench as hb
from hoverbench.running.grid import make_cells
from hoverbench.scenario.loading import bundled_names
from support import REGISTRY, world, write

BOMB = "a0: &a0 [1,1,1,1,1,1,1,1,1]\n" + "".join(f"a{k}: &a{k} [{f'*a{k - 1},' * 9}]\n" for k in range(1, 12))
DEEP_ALIASES = "a0: &a0 [1]\n" + "".join(f"a{k}: &a{k} [*a{k - 1}]\n" for k in range(1, 600))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("drones: {cuont: 3}", "line 2: drones.cuont: unknown key; did you mean 'count'"),
        ("Steps: 3", "Steps: unknown key; did you mean 'steps'"),
        ("steps: 3\nsteps: 4", "line 3: steps: duplicate key"),
        ("steps: many", "steps: input should be a valid integer"),
        ("steps: true", "steps: true and false are not valid"),
        ("steps: 1:30", "steps: input should be a valid integer"),
        ("step_s: -1", "step_s: input should be greater"),
        ("step_s: .nan", "step_s: input should be a finite number"),
        ("wind_mps: [0, .inf]", "wind_mps.1: input should be a finite number"),
        ("drones: 5", "drones: expected a mapping"),
        ("drones: {count: 1, start: [[5, 3001]]}", "drones.start: [5, 3001] is outside the area"),
        ("drones: {start: [[5, 5]]}", "drones.start: has 1 positions for 5 drones"),
        ("drones: {altitude_m: 1}", "drones.altitude_m: must be above"),
        ("users: {mobility: group}", "users.mobility: unknown mobility 'group'; did you mean 'groups'"),
        (
            "users:\n  mobility:\n    speed: 2",
            "line 4: users.mobility.speed: unknown key; did you mean 'speed_mps'",
        ),
        ("users: {mobility: trace}", "users.mobility.path: is required"),
        ("users: {mobility: {name: trace, path: gone.csv}}", "there is no file"),
        (
            "users: {mobility: {name: random-waypoint, min_speed_mps: 0}}",
            "min_speed_mps: input should be greater",
        ),
        (
            "radio: {channel: 3gpp-rma, carrier_ghz: 60}",
            "radio.channel: 3gpp-rma: holds only for radio.carrier_ghz",
        ),
        ("controllers: [sweep, mapo]", "controllers.1: unknown controller 'mapo'; did you mean 'mappo'"),
        ("format: 2", "format: 2 is above the limit of 1"),
        ("users: {count: 100001}", "above the limit of 100,000"),
        (
            "users: {count: 100000}\ndrones: {count: 101}",
            "drones.count x users.count is 10,100,000, above the limit",
        ),
        ("evaluation: {episodes: 1e6}", "above the limit of 100,000"),
        ("steps: [", "not valid YAML"),
        ("steps: !!python/object/apply:int ['3']", "tags"),
        ("x: " + "[" * 50 + "]" * 50, "the depth of nesting is 21, above the limit"),
        ("y: " + "[" * 100_000, "nesting"),
        ("x: &x [*x]", "no finished anchor"),
        (BOMB, "with aliases expanded"),
        (DEEP_ALIASES, "the depth of nesting"),
        ("#" * 2_000_001, "above the limit of 2,000,000"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_exits_2_with_one_message_before_anything_is_stored(cli, text, message):
    write("site.yaml", f"extends: paper\n{text}\n")
    done = cli("run site.yaml")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert "site.yaml" in done.err
    assert message in done.err
    assert not Path("mlflow").exists()


def test_an_error_blames_the_file_or_option_that_gave_the_value(cli):
    write("base.yaml", "extends: paper\nsteps: -1\n")
    write("top.yaml", "extends: base.yaml\nstep_s: 1\n")
    assert "base.yaml, line 2: steps" in cli("run top.yaml").err
    assert "--set step_s: step_s" in cli("run top.yaml --set steps=1 --set step_s=0").err
    assert "swept drones.cuont: drones.cuont: unknown key" in cli("run paper --sweep drones.cuont=1,2").err
    assert (
        "-c mappo:widht=3: widht: unknown key; did you mean 'width'" in cli("run paper -c mappo:widht=3").err
    )
    assert "did you mean 'paper'" in cli("run papre").err
    assert "number of jobs in the grid" in cli("run paper", *(f"--sweep=k{k}=1,2,3" for k in range(30))).err


def test_an_extends_cycle_is_named():
    write("a.yaml", "extends: b.yaml")
    write("b.yaml", "extends: a.yaml")
    with pytest.raises(
        hb.InputError, match=r"b\.yaml, line 1: extends: a cycle: a\.yaml -> b\.yaml -> a\.yaml"
    ):
        world("a.yaml")


def test_changing_a_components_name_drops_its_parameters_and_keeping_it_does_not():
    assert world(drones__energy="multirotor").energy.air_density == 1.0
    assert world(drones__energy__rotors=6).energy.air_density == 1.0
    assert world(drones__energy="zeng").energy.air_density == 1.225
    assert world(drones__energy__name="zeng").energy.air_density == 1.225


def test_a_parameter_survives_the_choice_of_its_component_in_any_order():
    assert world(radio__channel__exponent=4, radio__channel="log-distance").channel.exponent == 4
    swept = {"users.mobility.name": ["gauss-markov", "hotspots"]}
    cells = make_cells(REGISTRY, ["paper"], ["sweep"], {"users.mobility.speed_mps": 3}, swept)
    assert [cell.world.mobility.speed_mps for cell in cells] == [3, 3]


def test_numbers_read_as_people_mean_them():
    write("s.yaml", "steps: 010\narea_m: [2e3, 1_500]\nname: 2024\ndescription: no")
    scenario = world("s.yaml").scenario
    assert (scenario.steps, scenario.area_m, scenario.name, scenario.description) == (
        10,
        (2000, 1500),
        "2024",
        "no",
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_editors_are_understood(encoding):
    Path("s.yaml").write_bytes("extends: paper\r\ndescription: Zürich\r\n".encode(encoding))
    assert (world("s.yaml").fingerprint, world("s.yaml").scenario.description) == (
        world().fingerprint,
        "Zürich",
    )


def test_the_fingerprint_covers_the_world_and_file_contents_but_no_labels_or_paths():
    write("a/base.yaml", "users: {mobility: {name: hotspots, path: sites.csv}}")
    write("b/top.yaml", "extends: ../a/base.yaml\nname: other\ncontrollers: [sweep]\nstep_s: 60.0")
    for name in ("a/sites.csv", "copy.csv"):
        write(name, "x,y\n100,200\n")
    first = world("a/base.yaml").fingerprint
    assert (
        first
        == world("b/top.yaml").fingerprint
        == world("b/top.yaml", users__mobility__path="copy.csv").fingerprint
    )
    changed = [
        world("a/base.yaml", **{key: 7}) for key in ("evaluation__seed", "evaluation__episodes", "steps")
    ]
    prints = {first, *(other.fingerprint for other in changed)}
    write("a/sites.csv", "x,y\n100,201\n")
    assert len(prints | {world("a/base.yaml").fingerprint}) == 5


@pytest.mark.parametrize("name", bundled_names())
def test_what_show_prints_loads_to_the_same_world(cli, name):
    write("shown.yaml", cli("show", name).out)
    assert world("shown.yaml").fingerprint == world(name).fingerprint


def test_a_gzip_bomb_is_refused():
    Path("bomb.gz").write_bytes(gzip.compress(b"0" * 1001))
    with pytest.raises(hb.InputError, match="unpacked size is above the limit of 1,000"):
        hb.read_bytes(Path("bomb.gz"), 1000)
