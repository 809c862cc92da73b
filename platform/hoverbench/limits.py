"""Sizes beyond which input is refused at once. docs/limits.md lists them."""

from hoverbench.errors import InputError

USERS = 100_000
DRONES = 1_000
STEPS = 100_000
LINKS = 10_000_000  # stations x users, and drones x capacity
TRACK_POINTS = 20_000_000  # users x steps, and drones x steps
LINK_STEPS = 5_000_000_000  # drones x users x steps
AREA_M = 1_000_000
TOWERS = 1_000
ZONE_CORNERS = 2_000  # of all no-fly zones together
LAYERS = 1_000  # of one map file
MAP_CORNERS = 5_000_000  # of one layer
RASTER_CELLS = 100_000_000  # under the area
POOL = 1_000_000  # airframes or batteries
METRICS = 100
MOVES = 1_000  # to choose from
WORLDS = 10_000  # of one vector environment
TRIALS = 10_000
EPISODES = 100_000
SEEDS = 100
GRID_JOBS = 10_000
DATA_BYTES = 300_000_000
YAML_BYTES = 2_000_000
YAML_DEPTH = 20
YAML_VALUES = 200_000  # with aliases expanded
EXTENDS_DEPTH = 20


def enforce(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{what} is {size:,}, above the limit of {limit:,}")
