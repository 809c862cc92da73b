"""Reference values are from Alzenad, El-Keyi and Yanikomeroglu, and from ns-3's propagation tests."""

import math

import numpy as np
import pytest

import hoverbench as hb
from hoverbench.simulation.radio_kernels import ground_m2
from support import links, world


def mission(channel, ghz, altitude_m, height_m=1.5):
    return world(
        radio__channel=channel,
        radio__carrier_ghz=ghz,
        drones__altitude_m=altitude_m,
        users__height_m=height_m,
    ).mission


def loss_db(mission, ground_m):
    return mission.channel.loss_db(mission, links(mission, ground_m)).ravel()


@pytest.mark.parametrize(
    ("environment", "angle_deg", "at_300_m_db"),
    [
        ("suburban", 20.34, 88.8642),
        ("urban", 42.44, 102.7824),
        ("dense urban", 54.62, 108.4132),
        ("highrise", 75.52, 121.9026),
    ],
)
def test_al_hourani_best_angle_and_loss(environment, angle_deg, at_300_m_db):
    tried = mission({"name": "al-hourani", "environment": environment}, 2, 100, 0)
    angles = np.arange(1, 89, 0.002)
    ground_m = 100 / np.tan(np.radians(angles))
    # At a fixed angle the loss grows as 20 lg of the scale, so this is the radius for a 100 dB budget.
    radius_m = ground_m * 10 ** ((100 - loss_db(tried, ground_m)) / 20)
    assert angles[radius_m.argmax()] == pytest.approx(angle_deg, abs=0.01)
    assert loss_db(tried, 300) == pytest.approx([at_300_m_db], abs=0.01)
    if environment == "urban":
        assert radius_m.max() == pytest.approx(707, abs=1)


@pytest.mark.parametrize(
    ("channel", "height_m", "ground_m", "received_w"),
    [
        ({"name": "free-space", "excess_loss_db": 0}, 1.5, [100, 2000], [4.98265e-10, 1.24566e-12]),
        ("two-ray", 1.5, [100, 500, 2000], [4.98265e-10, 4.07891862e-12, 1.593327585938e-14]),
        ("two-ray", 5.5, [1000], [3.42742467375e-12]),
        ("log-distance", 1.5, [10, 20, 80], [4.98265e-9, 6.22831e-10, 9.73173e-12]),
        ({"name": "log-distance", "reference_loss_db": 40, "reference_m": 5}, 1.5, [2], [5.035702e-6]),
    ],
)
def test_classic_models_against_ns3(channel, height_m, ground_m, received_w):
    tried = mission(channel, 2.398339664, height_m + 1e-9)
    assert 0.05035702 * 10 ** (-loss_db(tried, ground_m) / 10) == pytest.approx(received_w, rel=1e-4, abs=0)


@pytest.mark.parametrize(
    ("ghz", "altitude_m", "ground_m", "clear_db", "blocked_db"),
    [
        (
            5,
            35,
            [1, 10, 100, 1000],
            [77.3784, 77.3784, 87.2965, 108.5577],
            [77.3784, 77.3784, 95.7718, 133.5223],
        ),
        (5, 35, [10_000], [140.3896], None),
        (5, 35, [5000], None, [160.5169]),
        (1, 16, [1000], [99.7055], [128.1384]),
        (1, 100, [1000], [94.6222], [108.4024]),
    ],
)
def test_rural_macro_path_loss(ghz, altitude_m, ground_m, clear_db, blocked_db):
    tried = mission("3gpp-rma", ghz, altitude_m)
    for found, expected in zip(
        tried.channel.path_losses_db(tried, links(tried, ground_m)), (clear_db, blocked_db), strict=True
    ):
        assert expected is None or found.ravel() == pytest.approx(expected, abs=0.05)


def sampled_db(channel, places):
    """The losses of 20,000 users at the origin, with one drone at each place in turn."""
    tried = world(
        radio__channel=channel,
        drones__altitude_m=35,
        radio__carrier_ghz=5,
        drones__count=1,
        users__count=20_000,
    )
    gain = tried.channel.start(tried.mission, [np.random.default_rng(0)])
    users = np.zeros((1, 20_000, 2), np.float32)
    drones = [np.array([[place]], float) for place in places]
    return [-10 * np.log10(gain(hb.Links(xy, users, ground_m2(xy, users), 33.5))).ravel() for xy in drones]


def test_rural_macro_samples_sight_and_shadowing_that_stay_until_the_link_moves():
    first, still, moved = sampled_db("3gpp-rma", [(1000, 0), (1000, 0), (0, 1000)])
    chance = 0.371577
    variance = chance * 4**2 + (1 - chance) * 8**2 + chance * (1 - chance) * (133.5223 - 108.5577) ** 2
    for losses in (first, moved):
        assert losses.mean() == pytest.approx(chance * 108.5577 + (1 - chance) * 133.5223, abs=0.3)
        assert losses.var() == pytest.approx(variance, rel=0.03)
    assert np.array_equal(first, still)
    assert abs(np.corrcoef(first, moved)[0, 1]) < 0.03
    near, nearby = sampled_db("3gpp-rma", [(9, 0), (-9, 0)])
    assert (near.std(), np.corrcoef(near, nearby)[0, 1]) == pytest.approx((4, math.exp(-18 / 37)), rel=0.03)


def test_log_distance_shadowing_has_its_deviation_and_correlation():
    first, second = sampled_db(
        {"name": "log-distance", "shadowing_db": 6, "correlation_m": 50}, [(500, 0), (500, 25)]
    )
    assert (second.std(), np.corrcoef(first, second)[0, 1]) == pytest.approx((6, math.exp(-0.5)), rel=0.03)


@pytest.mark.parametrize(
    "outside",
    [
        ("3gpp-rma", 1, 151),
        ("3gpp-rma", 1, 9),
        ("3gpp-rma", 0.4, 50),
        ("3gpp-rma", 1, 50, 0.5),
        ("two-ray", 1, 50, 0),
    ],
)
def test_a_model_refuses_what_it_does_not_cover(outside):
    with pytest.raises(hb.InputError, match=f"radio.channel: {outside[0]}: "):
        mission(*outside)
