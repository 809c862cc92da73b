"""Helpers that several test modules share."""

import os
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import psutil

import hoverbench as hb
from hoverbench.components.registry import Registry
from hoverbench.evaluation.rollout import Pilot, evaluate
from hoverbench.scenario.loading import load_values
from hoverbench.scenario.options import parse_controller
from hoverbench.scenario.sourced import SourcedValues
from hoverbench.simulation.world import build_world

ROOT = Path(__file__).parent.parent
PATH_WITH_VENV = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
REGISTRY = Registry()
TINY = "train_steps=960,episodes=4,minibatch=120,validations=4,validation_episodes=2"


def tiny(name):
    """A learner with four small updates."""
    return f"{name}:{TINY.replace('minibatch=120,', '') if name == 'attention' else TINY}"


CENTROID = '''
import hoverbench as hb

class Centroid(hb.Controller):
    """Fly towards the middle of the users that this drone serves."""
    name = "centroid"
    sees = "local"
    gain: float = 1.0

    def start(self, mission, rngs):
        def act(obs):
            offsets = (obs.served_xy_m - obs.drone_xy_m[:, :, None]) * obs.served_mask[..., None]
            return self.gain * offsets.sum(2) / obs.served_mask.sum(2, keepdims=True).clip(1)
        return act

@hb.hookimpl
def hoverbench_controllers():
    return [Centroid]
'''


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8", newline="")
    return path


def plugin(name, moves, sees="local", top=""):
    """Writes NAME.py with a controller whose moves are this expression. The expression is on line 8."""
    lines = [
        f"import numpy as np, hoverbench as hb; {top}",
        "class Made(hb.Controller):",
        f"    name = {name!r}",
        f"    sees = {sees!r}",
        "    def start(self, mission, rngs):",
        "        def act(obs):",
        "            xy = obs.drone_xy_m",
        f"            return {moves}",
        "        return act",
        "@hb.hookimpl",
        "def hoverbench_controllers(): return [Made]",
    ]
    return write(f"{name}.py", "\n".join(lines))


def adder(step, validations=1):
    """Writes mine.py with a learner whose two updates each add this expression to its move."""
    source = f"""
        import os, numpy as np, hoverbench as hb
        class Adder(hb.Trainer):
            steps_per_update = 1
            def __init__(self): self.total, self.step = np.zeros(1), {step}
            def update(self, index, progress):
                if index == 1:
                    assert not os.path.exists("stop")
                    open("trained.log", "a").write("x")
                self.total = self.total + self.step
                return {{}}
            def weights(self): return {{"total": self.total}}
            state = weights
            def restore(self, state): self.total = state["total"]
        class Mine(hb.Learner):
            name = "mine"
            train_steps: int = 2
            validations: int = {validations}
            def trainer(self, ground): return Adder()
            def policy(self, mission, weights, rngs): return lambda obs: obs.drone_xy_m * 0 + weights["total"]
        @hb.hookimpl
        def hoverbench_controllers(): return [Mine]
    """
    return write("mine.py", source)


def channel(extra_db, path="fog.py", top=""):
    """Writes a channel called fog: free space, plus this expression."""
    source = f"""
        import os, numpy as np, hoverbench as hb; {top}
        class Fog(hb.Channel):
            name = "fog"
            def loss_db(self, mission, links): return 33.45 + 20 * np.log10(links.slant_m) + {extra_db}
        @hb.hookimpl
        def hoverbench_channel_models(): return [Fog]
    """
    return write(path, source)


def world(scenario="paper", **settings):
    """Keys are written with __ for a dot."""
    return build_world(
        load_values(scenario, {k.replace("__", "."): v for k, v in settings.items()}), REGISTRY
    )


def controller(text):
    return REGISTRY.create("controller", parse_controller(text), SourcedValues({}))


def scores(world, pilot, episodes=20, split="validation", **more):
    pilot = Pilot(controller(pilot)) if isinstance(pilot, str) else pilot
    return evaluate(world, pilot, hb.Episodes(split, range(episodes)), **more).episodes


def tracks(world, episodes=1):
    return world.mobility.start(world.mission, hb.Episodes("validation", range(episodes)).rngs(0, "users"))


def standing(points, **settings):
    """A world whose users stand still at these points."""
    rows = [f"{n},{time_s},{x},{y}" for n, (x, y) in enumerate(points) for time_s in (0, 1e6)]
    write("standing.csv", "\n".join(["id,time,x_m,y_m", *rows]))
    return world(users__mobility={"name": "trace", "path": "standing.csv"}, **settings)


def links(mission, ground_m):
    squares = np.square(np.array(ground_m, np.float64)).reshape(1, 1, -1)
    return hb.Links(None, None, squares, mission.height_gap_m)


def gone(process_ids):
    def has_ended(process_id):
        try:
            return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, process_ids))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def watch(page, home="file:"):
    """Gathers console errors, dialogs, and requests that leave the site."""
    trouble = []
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: request.url.startswith((home, "data:")) or trouble.append(request.url))
    return trouble


def raster(height_m, crs="+proj=aeqd +lat_0=45 +lon_0=7 +datum=WGS84"):
    """Writes dem.tif for a 3 km area, from a function of x and y, and gives the scenario's `site`."""
    import rasterio

    axis_m = np.arange(-95, 3100, 10.0)
    with rasterio.open(
        "dem.tif", "w", "GTiff", 320, 320, 1, crs, rasterio.Affine(10, 0, -100, 0, -10, 3100), "float32"
    ) as grid:
        grid.write(height_m(*np.meshgrid(axis_m, axis_m[::-1])).astype("float32"), 1)
    return {"origin": [45, 7], "terrain": "dem.tif"}
