from typing import ClassVar

import numpy as np
import pytest

import hoverbench as hb
from hoverbench.workflows.check import check
from support import REGISTRY, adder, plugin, write

UNSEEDED = np.random.default_rng()


def broken_rules(component):
    return {
        finding.rule: finding.problem
        for _, findings in check(component)
        for finding in findings
        if finding.problem
    }


@pytest.mark.parametrize("component", REGISTRY.origins, ids=lambda component: component.name)
def test_every_built_in_keeps_the_contract(component):
    quick = {"episodes": 2, "epochs": 1, "minibatch": 60} if issubclass(component, hb.Learner) else {}
    given = ",".join(f"{key}={value}" for key, value in quick.items() if key in component.model_fields)
    hb.assert_contract(f"{component.name}:{given}" if given else component.name)


@pytest.mark.parametrize(
    ("moves", "top", "rule", "explanation"),
    [
        ("xy[0]", "", "shapes and finite values", "must have the shape (3, 5, 2)"),
        ("xy * np.nan", "", "shapes and finite values", "NaN or infinite at step 0"),
        ("1 / 0", "", "shapes and finite values", "faulty.py, line 8: return 1 / 0"),
        ("np.random.normal(size=xy.shape)", "", "same seed, same result", "only from `rngs`"),
        (
            "xy * 0 + len(seen.append(1) or seen)",
            "seen = []",
            "no state leaks between runs",
            "Keep state inside",
        ),
        ("xy.mean(0) - xy", "", "episodes of a batch are independent", "axis 0"),
        ("rngs[0].normal(size=xy.shape)", "", "episodes of a batch are independent", "rngs[b]"),
        (
            "xy.mean(1, keepdims=True) - xy",
            "",
            "a local move ignores other drones' rows",
            'declare sees = "global"',
        ),
        (
            "xy * 0 + obs.battery[:, ::-1, None] * (obs.step > 50)",
            "",
            "a local move ignores other drones' rows",
            "step 51",
        ),
    ],
)
def test_a_faulty_controller_fails_its_rule(cli, moves, top, rule, explanation):
    done = cli("check", plugin("faulty", moves, top=top))
    assert done.code == 1
    assert explanation in next(line for line in done.out.splitlines() if line.startswith(f"  FAIL  {rule}"))


def test_a_sound_controller_passes_and_its_cost_is_printed(cli):
    done = cli("check", plugin("sound", "np.array([rng.normal(size=(5, 2)) for rng in rngs]) - xy"))
    assert (done.code, "FAIL" in done.out, "a step costs" in done.out) == (0, False, True)


def test_faulty_models_fail():
    class Short(hb.Mobility):
        name = "short"

        def start(self, mission, rngs):
            return hb.Tracks(np.zeros((len(rngs), mission.steps, mission.users.count, 2)))

    class Shared(hb.Mobility):
        name = "shared"

        def start(self, mission, rngs):
            return hb.Tracks(rngs[0].random((len(rngs), mission.steps + 1, mission.users.count, 2)))

    class Noisy(hb.Channel):
        name = "noisy"
        scale: float = 1

        def loss_db(self, mission, links):
            return 80 + UNSEEDED.random(links.ground_m.shape) + (0 if self.scale else np.nan)

    class Negative(hb.Energy):
        name = "negative"

        def level_power_w(self, mission, airspeed_mps):
            return 1 - airspeed_mps

        def climb_power_w(self, mission):
            return 1.0

    assert "steps + 1" in broken_rules(Short)["shapes and finite values"]
    assert broken_rules(Shared).keys() == {"episodes of a batch are independent"}
    assert "same seed, same result" in broken_rules(Noisy)
    assert "NaN" in broken_rules(Noisy(scale=0))["shapes and finite values"]
    with pytest.raises(AssertionError, match="negative power"):
        hb.assert_contract(Negative)


class Drift(hb.Trainer):
    steps_per_update = 1

    def __init__(self, ground, learner):
        self.rng, self.move, self.learner = np.random.default_rng(ground.seed), np.zeros(2), learner

    def update(self, index, progress):
        self.move = self.move + self.rng.normal(0, 50, 2)
        self.learner.stash[:] = [self.move]
        return {}

    def weights(self):
        return {"move": self.move}

    state = weights

    def restore(self, state):
        self.move = state["move"]


class Forgetful(hb.Learner):
    name = "forgetful"
    stash: ClassVar[list] = []
    from_stash: bool = False

    def trainer(self, ground):
        return Drift(ground, self)

    def policy(self, mission, weights, rngs):
        return lambda obs: obs.drone_xy_m * 0 + (self.stash[0] if self.from_stash else weights["move"])


def test_a_learner_that_saves_no_state_cannot_resume():
    source = adder(30).read_text().replace("state = weights", "def state(self): return {}")
    write("mine.py", source.replace('self.total = state["total"]', "pass"))
    assert broken_rules("mine.py").keys() == {"resumed training equals unbroken training"}


def test_faulty_learners_fail():
    assert broken_rules(Forgetful).keys() == {"resumed training equals unbroken training"}
    assert "a checkpoint scores the same after loading" in broken_rules(Forgetful(from_stash=True))
