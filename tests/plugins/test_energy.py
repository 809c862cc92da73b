import numpy as np
import pytest

import hoverbench as hb
from support import world


def powers_w(energy, speeds_mps, **settings):
    mission = world(drones__energy=energy, **settings).mission
    return mission.energy.level_power_w(mission, np.array(speeds_mps, float)), mission.energy.climb_power_w(
        mission
    )


@pytest.mark.parametrize(
    ("density", "level_w", "climb_w"),
    [
        (1, [171.3193, 153.8145, 128.3612, 198.9825], 241.1699),
        (1.225, [155.8103, 137.0852, 115.4254, 219.8237], 226.6832),
    ],
)
def test_multirotor(density, level_w, climb_w):
    level, climb = powers_w(
        {"name": "multirotor", "air_density": density}, [0, 5, 10, 20], drones__climb_mps=5
    )
    assert [*level, climb] == pytest.approx([*level_w, climb_w], abs=0.001)


def test_zeng_against_published_values():
    level, climb = powers_w("zeng", [0, 2.5, 3, 5, 10, 20, 30])
    assert level == pytest.approx([168.49, 160.65, 157.56, 143.61, 126.03, 178.3, 356.29], abs=0.02)
    assert climb == pytest.approx(168.49 + 20 * 3, abs=0.02)
    speeds = np.arange(1, 30, 0.001)
    level, _ = powers_w("zeng", speeds)
    assert (speeds[level.argmin()], speeds[(level / speeds).argmin()]) == pytest.approx(
        (10.21, 18.30), abs=0.02
    )


@pytest.mark.parametrize(
    ("parameters", "level_w", "climb_w"),
    [
        ({}, [477, 456, 456.5], 543),
        ({"preset": "matrice-100", "payload_g": 500}, [477 * (4.18 / 3.68) ** 1.5, 557, 545], 640),
        ({"table": [[12, 160], [0, 100]], "climb_w": 300}, [100, 120, 145], 300),
        ({"hover_time_min": 30, "battery_wh": 100}, [200] * 3, 200 * 543 / 477),
        ({"hover_time_min": 30}, [260] * 3, 260 * 543 / 477),
    ],
)
def test_measured(parameters, level_w, climb_w):
    level, climb = powers_w({"name": "measured", **parameters}, [0, 4, 9])
    assert [*level, climb] == pytest.approx([*level_w, climb_w])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "measurements end at 10.6 m/s"),
        ({"table": [[5, 1]]}, "a row for 0 m/s"),
        ({"table": [[0, 1]], "hover_time_min": 9}, "only one"),
    ],
)
def test_measured_refuses_to_guess(parameters, message):
    with pytest.raises(hb.InputError, match=message):
        world(drones__energy={"name": "measured", **parameters}, wind_mps=[3, 0])
