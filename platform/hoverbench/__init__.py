"""The benchmark for controllers of drone base stations in disaster areas.

These names are the public API. Each loads on first use, which keeps the command line quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hoverbench import limits as limits

__version__ = "0.2.0"

if TYPE_CHECKING:
    from hoverbench.components.hooks import hookimpl as hookimpl
    from hoverbench.components.kinds import Association as Association
    from hoverbench.components.kinds import Channel as Channel
    from hoverbench.components.kinds import Controller as Controller
    from hoverbench.components.kinds import Energy as Energy
    from hoverbench.components.kinds import Metric as Metric
    from hoverbench.components.kinds import Mobility as Mobility
    from hoverbench.components.kinds import Objective as Objective
    from hoverbench.components.kinds import gain_from_db as gain_from_db
    from hoverbench.components.learner import Arrays as Arrays
    from hoverbench.components.learner import Learner as Learner
    from hoverbench.components.learner import Trainer as Trainer
    from hoverbench.components.mission import Array as Array
    from hoverbench.components.mission import Landmarks as Landmarks
    from hoverbench.components.mission import Links as Links
    from hoverbench.components.mission import Mission as Mission
    from hoverbench.components.mission import Rngs as Rngs
    from hoverbench.components.mission import Tracks as Tracks
    from hoverbench.components.observation import Act as Act
    from hoverbench.components.observation import Action as Action
    from hoverbench.components.observation import Observation as Observation
    from hoverbench.errors import ContractError as ContractError
    from hoverbench.errors import InputError as InputError
    from hoverbench.errors import suggest as suggest
    from hoverbench.files import read_bytes as read_bytes
    from hoverbench.files import stamp as stamp
    from hoverbench.log import notify as notify
    from hoverbench.maps.frame import LocalFrame as LocalFrame
    from hoverbench.maps.kinds import binary_kind as binary_kind
    from hoverbench.maps.layers import Features as Features
    from hoverbench.maps.layers import crs_of as crs_of
    from hoverbench.maps.layers import read_map as read_map
    from hoverbench.running.saved_policies import load_policy as load_policy
    from hoverbench.scenario.levels import Level as Level
    from hoverbench.scenario.parameters import File as File
    from hoverbench.scenario.parameters import Files as Files
    from hoverbench.scenario.parameters import Parameters as Parameters
    from hoverbench.scenario.schema import LatLon as LatLon
    from hoverbench.simulation.agents import discrete_moves as discrete_moves
    from hoverbench.simulation.env import parallel_env as parallel_env
    from hoverbench.simulation.facts import Step as Step
    from hoverbench.simulation.flat import action_size as action_size
    from hoverbench.simulation.flat import flat_controls as flat_controls
    from hoverbench.simulation.flat import flat_observation as flat_observation
    from hoverbench.simulation.flat import moves_from_actions as moves_from_actions
    from hoverbench.simulation.jit import kernel as kernel
    from hoverbench.simulation.offers import Admission as Admission
    from hoverbench.simulation.offers import Assignment as Assignment
    from hoverbench.simulation.offers import Offers as Offers
    from hoverbench.simulation.per_drone import per_drone as per_drone
    from hoverbench.simulation.sb3 import Sb3Env as Sb3Env
    from hoverbench.simulation.sb3 import sb3_env as sb3_env
    from hoverbench.simulation.seeding import Episodes as Episodes
    from hoverbench.simulation.simulator import Outcome as Outcome
    from hoverbench.simulation.simulator import Simulator as Simulator
    from hoverbench.simulation.training_ground import TrainingGround as TrainingGround
    from hoverbench.simulation.vector_env import vector_env as vector_env
    from hoverbench.simulation.what_if import Forecast as Forecast
    from hoverbench.simulation.what_if import Reception as Reception
    from hoverbench.simulation.what_if import WhatIf as WhatIf
    from hoverbench.simulation.world import load_world as load_world
    from hoverbench.workflows.check import assert_contract as assert_contract
    from hoverbench.workflows.leaderboard import leaderboard as leaderboard
    from hoverbench.workflows.replay import replay as replay
    from hoverbench.workflows.report import report as report
    from hoverbench.workflows.run import run as run
    from hoverbench.workflows.tuning.tune import tune as tune

_MODULES = {
    "components.hooks": "hookimpl",
    "components.kinds": "Association Channel Controller Energy Metric Mobility Objective gain_from_db",
    "components.learner": "Arrays Learner Trainer",
    "components.mission": "Landmarks Array Links Mission Rngs Tracks",
    "components.observation": "Act Action Observation",
    "scenario.levels": "Level",
    "simulation.facts": "Step",
    "simulation.offers": "Admission Assignment Offers",
    "workflows.replay": "replay",
    "workflows.report": "report",
    "errors": "ContractError InputError suggest",
    "files": "stamp read_bytes",
    "scenario.parameters": "File Files Parameters",
    "simulation.env": "parallel_env",
    "simulation.flat": "action_size flat_controls flat_observation moves_from_actions",
    "simulation.jit": "kernel",
    "simulation.per_drone": "per_drone",
    "simulation.seeding": "Episodes",
    "simulation.simulator": "Outcome Simulator",
    "simulation.training_ground": "TrainingGround",
    "simulation.what_if": "Reception Forecast WhatIf",
    "simulation.world": "load_world",
    "workflows.check": "assert_contract",
    "workflows.leaderboard": "leaderboard",
    "workflows.run": "run",
    "scenario.schema": "LatLon",
    "maps.kinds": "binary_kind",
    "maps.layers": "Features crs_of read_map",
    "maps.frame": "LocalFrame",
    "log": "notify",
    "workflows.tuning.tune": "tune",
    "running.saved_policies": "load_policy",
    "simulation.agents": "discrete_moves",
    "simulation.sb3": "Sb3Env sb3_env",
    "simulation.vector_env": "vector_env",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'hoverbench' has no attribute '{name}'")
        globals()[name] = getattr(import_module(f"hoverbench.{_HOMES[name]}"), name)
        return globals()[name]
