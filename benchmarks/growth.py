"""Commands and trace readers at a usual size and at ten times that, with peak memory and refusals."""

import argparse
import gzip
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio

import hoverbench as hb
from hoverbench.store.runs import Store
from hoverbench_plugins.mobility.trace import Trace
from timing import command, heading, peak_mb, show


def pair(title, usual_s, large_s):
    show(title, f"{usual_s:.1f} s", f"{large_s:.1f} s", f"{large_s / usual_s:.1f}x")


def fill(store, boards, rows):
    """Real MLflow runs, copied from one result under other names. They have no pictures, to save time."""
    target, rng = Store(store, write=True), np.random.default_rng(0)
    for board in range(boards):
        (row,) = hb.run("paper", "sweep", settings={"evaluation.seed": board}, store=store).rows
        trial = row.trials[0]
        for k in range(1, rows):
            scores = {
                key: values * rng.normal(1, 0.01, len(values)) for key, values in trial.episodes.items()
            }
            copy = replace(row, controller=f"copy-{k}", trials=[replace(trial, episodes=scores)])
            tags = {"hoverbench.current": "true", "hoverbench.slot": f"{board}-{k}"}
            target._log(copy, copy.controller, tags, {"result.json": json.dumps(copy.to_stored())})


def stores(folder):
    for name, shape in {"small": (2, 100), "large": (20, 100)}.items():
        fill(folder / name, *shape)
    for title, line in {
        "`leaderboard`, 200 runs": "leaderboard",
        "`report`, 2 leaderboards of 100": "report",
    }.items():
        pair(title, *(command(f"{line} --store {name}", folder) for name in ("small", "large")))


def commands(folder):
    for name, users in {"usual": 300, "large": 3000}.items():
        scenario = f"users: {{count: {users}, mobility: random-waypoint}}\n"
        scenario += f"drones: {{count: 7, capacity: {users // 6}, energy: multirotor}}\n"
        (folder / f"{name}.yaml").write_text(scenario + "radio: {frequencies: 4}\nsteps: 45")
        command(f"regress {name}.json --update {name}.yaml -c static -c random -c sweep", folder)
    for title, line in {
        "`check kmeans`, 300 users": "check kmeans --scenario {}.yaml",
        "`regress`, 300 users": "regress {}.json",
        "`replay`, 300 users": "replay {}.yaml -c sweep -c kmeans",
        "`size`, 300 users": "size {}.yaml --coverage 0.8",
    }.items():
        pair(title, *(command(line.format(name), folder) for name in ("usual", "large")))


def sites(folder):
    """A 10 km area with more and more on it."""
    rng, common = np.random.default_rng(0), {"area_m": [10_000, 10_000], "steps": 30}

    def zones(count):
        turns = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        octagon_m = 150 * np.column_stack([np.cos(turns), np.sin(turns)])
        return {"no_fly": (rng.uniform(500, 9500, (count, 1, 2)) + octagon_m).tolist()}

    def towers(count):
        return {"towers": [{"xy_m": xy_m} for xy_m in rng.uniform(0, 10_000, (count, 2)).tolist()]}

    def terrain(cells):
        side, path = round(cells**0.5), folder / f"{cells}.tif"
        place = rasterio.Affine(10_400 / side, 0, -200, 0, -10_400 / side, 10_200)
        hills_m = 100 * np.sin(np.linspace(0, 20, side, dtype=np.float32))
        crs = "+proj=aeqd +lat_0=45 +lon_0=7 +datum=WGS84"
        with rasterio.open(path, "w", "GTiff", side, side, 1, crs, place, "float32") as grid:
            grid.write(hills_m + hills_m[:, None], 1)
        return {"origin": [45, 7], "terrain": path.name}

    def timed(site):
        (folder / "site.yaml").write_text(json.dumps(common | {"extends": "teams", "site": site}))
        return command("run site.yaml -c planner --episodes 10 --force", folder)

    timed(zones(2) | terrain(100))  # makes the store, and compiles
    for title, make, usual in [
        ("20 no-fly zones", zones, 20),
        ("10 towers", towers, 10),
        ("an elevation grid of a million cells", terrain, 10**6),
    ]:
        pair(f"`run -c planner`, {title}", timed(make(usual)), timed(make(10 * usual)))
    line = "tune teams -c kmeans --search loyalty=0..0.5 --episodes 10 --jobs 1 --trials {0} --store {0}"
    pair("`tune kmeans`, 10 trials", *(command(line.format(trials), folder) for trials in (10, 100)))


def trace_text(kind, users, times):
    places = np.random.default_rng(0).uniform(0, 3000, (users, times, 2)).round(2).tolist()
    rows = [(n, t, x, y) for n, track in enumerate(places) for t, (x, y) in enumerate(track)]
    if kind == "CSV":
        return "id,time,x,y\n" + "".join(f"{n},{t},{x},{y}\n" for n, t, x, y in rows)
    if kind == "ns-2":
        return "".join(f'$ns_ at {t} "$node_({n}) setdest {x} {y} 1.5"\n' for n, t, x, y in rows)
    if kind == "BonnMotion":
        return "\n".join(" ".join(f"{t} {x} {y}" for t, (x, y) in enumerate(track)) for track in places)
    if kind == "SUMO FCD":
        steps = (
            "".join(
                f'<person id="p{n}" x="{track[t][0]}" y="{track[t][1]}"/>\n' for n, track in enumerate(places)
            )
            for t in range(times)
        )
        return (
            "<fcd-export>"
            + "".join(f'<timestep time="{t}">{step}</timestep>' for t, step in enumerate(steps))
            + "</fcd-export>"
        )
    point = '<trkpt lat="{:.6f}" lon="{:.6f}"><time>2024-01-01T00:{:02}:{:02}Z</time></trkpt>\n'
    parts = (
        "".join(point.format(x / 1e5, y / 1e5, *divmod(t, 60)) for t, (x, y) in enumerate(track))
        for track in places
    )
    return "<gpx>" + "".join(f"<trk><trkseg>{part}</trkseg></trk>" for part in parts) + "</gpx>"


def readers(folder):
    for kind in ("CSV", "GPX", "ns-2", "BonnMotion", "SUMO FCD"):
        times_s = []
        for users in (1, 100, 1000):  # the first one warms up
            path = folder / f"{users}.txt"
            path.write_text(trace_text(kind, users, 1000))
            started = time.perf_counter()
            Trace(path=path).recording()
            times_s.append(time.perf_counter() - started)
        pair(f"{kind}, 100,000 rows", *times_s[1:])


def memory(folder):
    with gzip.open(folder / "bomb.csv.gz", "wb", 1) as bomb:
        for _ in range(1000):
            bomb.write(b"0" * 10**6)
    (folder / "gzip-bomb.yaml").write_text("users: {mobility: {name: trace, path: bomb.csv.gz}}")
    (folder / "alias-bomb.yaml").write_text(
        "a0: &a0 [1]\n" + "".join(f"a{k}: &a{k} [{f'*a{k - 1},' * 9}]\n" for k in range(1, 15))
    )
    heading("Command", "Time", "Peak memory")
    for line, status in {
        "run paper -c sweep --episodes 10000": 0,
        "run metro -c sweep --episodes 100": 0,
        "run gzip-bomb.yaml": 2,
        "run alias-bomb.yaml": 2,
        "run paper --set users.count=1e9": 2,
    }.items():
        seconds, megabytes = command(line, folder, status), peak_mb(f"{line} --force", folder)
        show(f"`{line}` (refused)" if status else f"`{line}`", f"{seconds:.1f} s", f"{megabytes:.0f} MB")


def jobs(folder):
    command("run paper -c sweep", folder)
    one_s, two_s = (
        command(f"run paper -c mappo --seeds 4 --force --jobs {count}", folder) for count in (1, 2)
    )
    print(
        f"\nFour mappo seeds: {one_s:.0f} s with 1 job, {two_s:.0f} s with 2, {one_s / two_s:.2f}x as fast."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, sites, readers, stores, memory, jobs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    heading("Work at the usual size", "Usual", "Ten times", "Growth")
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
