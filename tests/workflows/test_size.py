import json
import re
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely

import hoverbench as hb
from hoverbench.workflows.sizing.question import ask
from support import REGISTRY, scores, world, write

CORNERS = [(300, 300), (2700, 400), (1500, 2700)]


def sized(cli, points, settings, words=""):
    rows = [f"{n},{t},{x + n % 10},{y}" for n, (x, y) in enumerate(points) for t in (0, 9000)]
    write("users.csv", "\n".join(["id,time,x,y", *rows]))
    write("site.yaml", f"steps: 8\nusers: {{mobility: {{name: trace, path: users.csv}}}}\n{settings}")
    done = cli(
        f"size site.yaml --coverage 0.95 --episodes 20 --jobs 1 --set drones.max_move_m=5000 --json {words}",
        "--set=drones.energy=multirotor",
    )
    assert done.code == 0, done.err
    return json.loads(done.out)


def test_separate_clusters_need_one_drone_each(cli):
    answer = sized(cli, CORNERS * 10, "radio: {tx_power_dbm: -10}")
    assert (answer["drones"], answer["limit"], answer["best"]["share_met"]["mean"]) == (3, None, 1)
    assert (
        answer["models"].items()
        >= {"mobility": "trace", "channel": "free-space", "energy": "multirotor"}.items()
    )
    assert Path(answer["plot"]).read_bytes().startswith(b"\x89PNG")


def test_capacity_sets_the_fleet_when_frequencies_are_searched(cli):
    answer = sized(
        cli, CORNERS[:1] * 38, "drones: {capacity: 10}\nradio: {sinr_threshold_db: 20}", "--frequencies 1,8"
    )
    assert (answer["drones"], answer["best"]["frequencies"]) == (4, 8)


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ("drones: {capacity: 5}\nradio: {frequencies: 8}", "capacity"),
        ("drones: {capacity: 10}\nradio: {sinr_threshold_db: 45, tx_power_dbm: 60}", "interference"),
        ("drones: {altitude_m: 2000}\nradio: {tx_power_dbm: -10}", "range"),
        ("drones: {battery_wh: 10}\nradio: {tx_power_dbm: -10}", "reach"),
        ("base: {xy_m: [0, 0], backhaul: {range_m: 450}}\nradio: {tx_power_dbm: -10}", "backhaul"),
    ],
)
def test_an_unreachable_target_names_its_limit(cli, settings, limit):
    answer = sized(cli, CORNERS * 10, settings, "--max-drones 4")
    assert (answer["drones"], answer["limit"]) == (None, limit)
    assert answer["best"]["coverage"]["mean"] < 0.95


def test_the_answer_in_words(cli):
    done = cli("size paper --coverage 0.7 -c sweep --jobs 1 --recharge-min 10")
    assert (
        "4 drones on station for 70% coverage in 95% of missions, from 8 airframes and 8 batteries"
        in done.out
    )
    assert re.search(
        r"recharge of a battery \(s\) +600 +base.recharge_s\nbackhaul +not limited \(default\)", done.out
    )
    assert re.search(r"base \(m\) +\[1500, 1500\] \(default\)", done.out)
    assert "preset: matrice-100" in cli("size", write("bare.yaml", "steps: 5"), "--coverage=0.5").err
    assert "--coverage is a share" in cli("size paper --coverage 90").err
    assert "takes one scenario" in cli("size suite --coverage 0.9").err


def test_the_answer_can_be_flown_with_its_own_pools_and_its_maps_are_true(cli):
    write(
        "town.yaml",
        """
        site: {origin: [45, 7]}
        users: {count: 60, mobility: {name: hotspots, sites: [[600, 700], [1900, 900]], work_s: 1e6}}
        drones: {swap_s: 120, altitude_m: 60, battery_wh: 99.9, energy: measured}
        steps: 30
        """,
    )
    answer = json.loads(
        cli("size town.yaml --coverage 0.6 -c kmeans --base 1000,200 --episodes 40 --jobs 1 --json").out
    )
    keys = {"drones": {"count": answer["drones"], "swap_s": 0}, "base__xy_m": [1000, 200]}
    pools = {f"base__{name}": answer[name] for name in ("airframes", "batteries")}
    assert (
        scores(world("town.yaml", **keys, **pools), "kmeans", 40, "train")["coverage"] >= 0.6
    ).mean() >= 0.95
    starved = scores(
        world("town.yaml", **keys, base__batteries=answer["batteries"] // 3), "kmeans", 9, "train"
    )
    assert starved["coverage"].mean() < 0.6

    track_m = np.array(
        [
            frame.drone_xy_m[0]
            for frame in hb.replay(
                "town.yaml", "kmeans", settings={k.replace("__", "."): v for k, v in keys.items()}
            ).flights["kmeans"]
        ]
    )
    for name in ("plan.geojson", "plan.kml"):
        base, _, track, *_ = shapely.from_wkb(pyogrio.raw.read(f"size/{name}")[2])
        lon, lat, height_m = np.vstack([base.coords, track.coords]).T
        azimuth, _, distance_m = pyproj.Geod(ellps="WGS84").inv(
            np.full_like(lon, 7), np.full_like(lat, 45), lon, lat
        )
        found_m = distance_m[:, None] * np.column_stack(
            [np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))]
        )
        assert found_m == pytest.approx(np.vstack([[1000, 200], track_m]), abs=0.05)
        assert height_m.tolist() == [0] + [60] * 31
    assert f"{answer['batteries']} batteries" in Path(answer["briefing"]).read_text()


def test_a_base_may_be_given_in_degrees(cli):
    answer = sized(cli, CORNERS[:1] * 9, "site: {origin: [45, 7]}", "--base 45.01,7.01 -c kmeans")
    assert answer["base_xy_m"] == pytest.approx([788.3, 1111.4], abs=0.1)


def test_what_a_site_inherits_from_a_bundled_scenario_was_not_chosen(cli):
    for parent in ("paper", "teams"):
        done = cli("size --coverage 0.5", write("site.yaml", f"extends: {parent}"))
        assert (done.code, "needs the power of a real drone" in done.err) == (2, True)
    write("site.yaml", "extends: wildfire\ndrones: {capacity: 90}")
    marks = {one.key: one.default for one in ask(REGISTRY, "site.yaml", "kmeans", {}, {}).assumptions}
    assert (marks["drones.energy"], marks["users.count"], marks["drones.capacity"]) == (True, True, False)
