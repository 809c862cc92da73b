import numpy as np
import pytest

from support import tracks, world


def positions(mobility, episodes=1, **settings):
    return tracks(world(users__mobility=mobility, **settings), episodes).xy_m.astype(float)


def test_blanket_search_drifts_scatters_and_keeps_to_its_strips():
    xy = positions("blanket-search", 40, step_s=15, steps=240)
    assert (abs(xy[..., 0] - np.arange(200) // 20 * 300 - 150) <= 150.001).all()
    assert (xy[:, 0, :, 1].max(), xy[:, 0, :, 1].mean()) == pytest.approx((100, 50), abs=1)
    moves = np.diff(xy[:, 20:120, :, 1], axis=1)
    assert (moves.mean(), moves.std()) == pytest.approx((12, 10), abs=0.05)
    assert xy[..., 1].max() <= 3000


@pytest.mark.parametrize("step", [0, 1500])
def test_random_waypoint_is_in_ns3s_steady_state_from_the_start(step):
    model = {"name": "random-waypoint", "min_speed_mps": 0.01, "max_speed_mps": 20, "max_pause_s": 0}
    xy = positions(model, area_m=[1000, 600], users__count=10_000, steps=step + 1, step_s=0.5)[0]
    speed, (x, y) = np.linalg.norm(xy[-1] - xy[-2], axis=1) / 0.5, xy[-2].T
    found = [speed.mean(), speed.std(), x.mean(), y.mean(), x.std(), y.std()]
    assert found == pytest.approx([2.6, 4.4, 500, 300, 230, 140], rel=0.05)


def test_random_waypoint_pauses_for_its_share_of_the_time():
    model = {"name": "random-waypoint", "min_speed_mps": 1, "max_speed_mps": 1, "max_pause_s": 100}
    xy = positions(model, area_m=[100, 100], users__count=10_000, steps=1000, step_s=0.2)[0]
    paused = (np.diff(xy, axis=0) == 0).all(2).mean(1)
    assert paused[[0, -1]] == pytest.approx(50 / (50 + 52.14), abs=0.02)


def test_gauss_markov_has_its_speed_statistics_at_any_step_and_leaves_walls():
    model = {"name": "gauss-markov", "speed_mps": 2, "speed_deviation_mps": 0.4, "alpha": 0.64}
    xy = positions(model, area_m=[1e6, 1e6], users__count=2000, step_s=30, steps=100)[0]
    speed = np.linalg.norm(np.diff(xy, axis=0), axis=2)[30:] / 30
    lagged = np.corrcoef(speed[2:].ravel(), speed[:-2].ravel())[0, 1]
    assert (speed.mean(), speed.std(), lagged) == pytest.approx((2, 0.4, 0.64), rel=0.03)
    late = positions(model, area_m=[500, 500], users__count=5000)[0, -1]
    assert np.histogram(late, 5, (0, 500))[0] / 10_000 == pytest.approx(0.2, abs=0.02)


def test_group_members_keep_near_each_other_inside_the_area_and_under_the_top_speed():
    xy = positions({"name": "groups", "size": 10, "radius_m": 80}, 5)
    groups = xy.reshape(5, 61, 20, 10, 1, 2)
    assert 100 < np.linalg.norm(groups - groups.swapaxes(3, 4), axis=-1).max() <= 160
    assert 0 <= xy.min() < xy.max() <= 3000
    assert 1 < np.linalg.norm(np.diff(xy, axis=1), axis=-1).max() / 60 <= 1.501


def test_hotspots_are_worked_in_proportion_to_their_weights():
    model = {
        "name": "hotspots",
        "sites": [[100, 100, 3], [400, 100, 1], [900, 900, 0]],
        "teams": 200,
        "radius_m": 0,
    }
    x = positions(model | {"speed_mps": 50}, 20)[..., 0]
    assert (x[:, [0, -1]] == 100).mean((0, 2)) == pytest.approx(0.75, abs=0.025)
    assert (x.max(), (x[:, 0] != x[:, -1]).mean() > 0.3) == (400, True)
