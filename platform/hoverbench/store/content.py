"""What goes into an MLflow run: its metrics, parameters and files."""

import io
import json
import posixpath
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mlflow.entities import Metric, Param

from hoverbench.evaluation.metrics import TIMELINES
from hoverbench.files import digest
from hoverbench.reports.replay import replay_page
from hoverbench.results.rows import Row
from hoverbench.scenario.options import spell
from hoverbench.simulation.frames import Backdrop, Frame
from hoverbench.simulation.picture import draw_frame
from hoverbench.simulation.world import World, flatten

RESULT, CHECKPOINT, FRAMES = "result.json", "checkpoint.safetensors", "frames.npz"
BACKDROP = "backdrop.json"
_MOST_POINTS = 500  # of a curve; result.json holds them all


def metrics(row: Row) -> list[Metric]:
    """A run shows a metric's last value, so curves have keys of their own."""
    now = int(time.time() * 1000)
    # Plain int and float: one NumPy integer would break the experiment's whole table.
    return [Metric(key, float(value), now, int(step)) for key, value, step in _points(row)]


def _points(row: Row) -> Iterator[tuple[str, float, float]]:
    for name, metric in row.columns.items():
        estimate = row.estimate(name)
        for suffix, value in zip(
            ("", "_low", "_high"), (estimate.mean, *(estimate.bounds or ())), strict=False
        ):
            # The table shows every digit that it gets.
            yield (_key(name + suffix), round(value, metric.digits + 1), 0)
    if row.decide_ms is not None:
        yield "decide_ms", row.decide_ms, 0
    for name in TIMELINES:
        values = np.mean([trial.timeline[name] for trial in row.trials], axis=0)
        for step in range(0, len(values), -(-len(values) // _MOST_POINTS)):
            yield f"mission/{name}", values[step], step + 1
    if row.trained:
        yield from [("train_steps", row.training_steps, 0), ("train_s", round(row.training_s, 1), 0)]
        for points in zip(*(trial.curve for trial in row.trials), strict=True):
            for key in set.intersection(*map(set, points)) - {"step"}:
                yield (
                    _key(f"training/{key}"),
                    float(np.mean([point[key] for point in points])),
                    points[0]["step"],
                )


def parameters(row: Row) -> list[Param]:
    values = {
        "scenario": row.scenario,
        "controller": row.name,
        **flatten(row.parameters, "controller."),
        **row.identity,
    }
    return as_params(values)


def as_params(values: dict[str, Any]) -> list[Param]:
    return [
        Param(_key(key), (value if isinstance(value, str) else spell(value))[:500])
        for key, value in values.items()
    ]


def _key(name: str) -> str:
    """MLflow allows few characters in a key. A changed one gets a digest, so that no two keys merge."""
    if re.fullmatch(r"[\w./ -]{1,200}", name) and posixpath.normpath(name) == name:
        return name
    return f"{re.sub(r'[^A-Za-z0-9_.-]+', '_', name):.200}-{digest(name):.6}"


def files(row: Row, world: World, backdrop: Backdrop | None = None) -> dict[str, bytes | str]:
    """With a backdrop, the first episode is drawn too."""
    first = row.trials[0]
    found: dict[str, bytes | str] = {
        RESULT: json.dumps(row.to_stored(), default=str),
        "scenario.yaml": world.to_yaml(),
    }
    if len(row.trials) == 1 and first.checkpoint:
        found[CHECKPOINT] = first.checkpoint
    if row.error:
        return found | {"traceback.txt": "\n".join(t.traceback or t.error or "" for t in row.trials)}
    found["episodes.csv"] = _episodes_csv(row)
    packed = io.BytesIO()
    columns: dict[str, Any] = {
        key: [vars(frame)[key] for frame in first.frames]
        for key, value in vars(first.frames[0]).items()
        if value is not None
    }
    np.savez(packed, **columns)
    found[FRAMES] = packed.getvalue()
    if backdrop:
        found[BACKDROP] = json.dumps(vars(backdrop))
        found["replay.html"] = replay_page(row.title, backdrop, {row.controller: first.frames})
        picture = io.BytesIO()
        # matplotlib would add a second to each command.
        draw_frame(first.frames, backdrop, size_px=640).save(picture, "PNG")
        found["trajectories.png"] = picture.getvalue()
    return found


def _episodes_csv(row: Row) -> bytes:
    out = io.BytesIO()
    out.write(",".join(["seed", "episode", *row.trials[0].episodes]).encode() + b"\n")
    for trial in row.trials:
        scores = np.array(list(trial.episodes.values()))
        episodes = np.arange(scores.shape[1])
        np.savetxt(out, np.vstack([np.full_like(episodes, trial.seed), episodes, scores]).T, "%.15g", ",")
    return out.getvalue()


def read_frames(path: Path) -> list[Frame]:
    with np.load(path, allow_pickle=False) as packed:
        columns = dict(packed)
    return [
        Frame(**{key: column[k] if column.ndim > 1 else column[k].item() for key, column in columns.items()})
        for k in range(len(columns["step"]))
    ]
