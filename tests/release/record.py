"""Records what users of a release could have stored. Run it in an empty folder, under that release.

0.1.0/ was recorded with commit ba8db4a, and is never recorded again.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import hoverbench as hb

KINDS = ("controller", "learner", "mobility", "channel", "energy")
SMALL = "train_steps=960,episodes=4,minibatch=120,epochs=2,validations=2,validation_episodes=2,width=8"
out = Path(sys.argv[1])


def command(line):
    words = [sys.executable, "-m", "hoverbench", *line.split()]
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False).stdout


for kind in KINDS:
    command(f"new {kind} old-{kind}")
    shutil.copy(f"old-{kind}/hoverbench_old_{kind}.py", f"old_{kind}.py")
    shutil.copy(f"old_{kind}.py", out / "plugins")
plugins = " ".join(f"--plugin old_{kind}.py" for kind in KINDS)
models = "--set users.mobility=old-mobility --set radio.channel=old-channel --set drones.energy=old-energy"
learner = "old-learner:train_steps=7680,validations=2,validation_episodes=2"

for line in [
    f"paper -c static -c sweep -c old-controller -c mappo:{SMALL} --seeds 2",
    "paper -c old-controller:gain=1e308",
    f"paper -c sweep {models}",
]:
    command(f"run {line} --episodes 4 {plugins}")
(out / "leaderboard.json").write_text(command("leaderboard --json"))
Path("mlflow/.lock").unlink()
shutil.make_archive(str(out / "store"), "xztar", "mlflow")

flown = {}
for name in ("mappo", "ippo", "mappo-paper", "mappo-global"):
    (row,) = hb.run("paper", f"{name}:{SMALL}", episodes=4, seeds=1, store=name).rows
    shutil.copy(next(Path(name).rglob("checkpoint.safetensors")), out / f"{name}.safetensors")
    flown[name] = row.scores("reward")[0].tolist()
(out / "checkpoint-rewards.json").write_text(json.dumps(flown))

command(
    f"regress baseline.json --update paper -c random -c old-controller -c {learner} --episodes 10 {plugins}"
)
command(f"regress baseline.json --add --update paper -c sweep {models} --episodes 10 {plugins}")
shutil.copy("baseline.json", out)

rows = hb.run("suite", ["static", "random", "sweep"], store="suite").rows
(out / "fingerprints.json").write_text(json.dumps({row.scenario: row.fingerprint for row in rows}))
scores = {
    f"{row.scenario}/{row.controller}/{metric}": values
    for row in rows
    for metric, values in row.trials[0].episodes.items()
}
np.savez_compressed(out / "heuristics.npz", **scores)
