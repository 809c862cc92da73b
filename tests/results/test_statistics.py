import numpy as np
import pytest
from scipy import stats

from hoverbench.components.columns import CORE_COLUMNS
from hoverbench.evaluation.jobs import Trial
from hoverbench.results.aggregate import Runs
from hoverbench.results.boards import Board
from hoverbench.results.claims import combine, verdict
from hoverbench.results.gate import judge
from hoverbench.results.rows import Row
from hoverbench.results.statistics import Estimate, difference, distinguishable, estimate, quotient


def noisy(rng, seeds, seed_deviation=1.0, episodes=30):
    return (
        rng.normal(0, seed_deviation, (seeds, 1))
        + rng.normal(0, 3, episodes)
        + rng.normal(0, 1, (seeds, episodes))
    )


def test_fixed_controllers_get_students_intervals():
    first, second = np.random.default_rng(0).normal(0, 1, (2, 1, 12))
    assert estimate(first).bounds == pytest.approx(stats.ttest_1samp(first[0], 0).confidence_interval())
    assert difference(first, second).bounds == pytest.approx(
        stats.ttest_rel(first[0], second[0]).confidence_interval()
    )
    assert estimate(first[:, :1]).to_json() == {"mean": first[0, 0], "low": None, "high": None}


def test_seeds_are_the_unit_for_a_learner():
    by_seed = np.array([1.0, 2, 6])
    expected = stats.ttest_1samp(by_seed, 0).confidence_interval()
    assert estimate(by_seed[:, None].repeat(100, 1)).bounds == pytest.approx(expected)


@pytest.mark.parametrize(("seeds", "deviation"), [(1, 0), (3, 1), (3, 10), (5, 1)])
def test_intervals_cover_95_percent(seeds, deviation):
    rng, hits = np.random.default_rng(1), []
    for _ in range(1500):
        first, second = 100 + noisy(rng, seeds, deviation), 50 + noisy(rng, 1, 0)
        found = [(estimate(first), 100), (difference(first, second), 50), (quotient(first, second), 2)]
        hits.append([one.bounds[0] <= truth <= one.bounds[1] for one, truth in found])
    assert all(0.935 <= share <= 0.995 for share in np.mean(hits, axis=0))


def test_equal_controllers_are_rarely_told_apart_and_pairing_finds_small_gaps():
    rng = np.random.default_rng(2)
    alarms = [distinguishable([noisy(rng, 1, 0) for _ in range(8)]).any() for _ in range(600)]
    assert 0.01 < np.mean(alarms) < 0.07
    shared = rng.normal(0, 10, (1, 50))
    apart = distinguishable([shared, shared, shared + 0.2 + rng.normal(0, 0.1, 50)])
    assert apart.tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]


def test_a_rank_never_contradicts_the_interval_of_its_difference():
    rng = np.random.default_rng(5)
    pairs = [[noisy(rng, 2, 0.3) + 2, noisy(rng, 1, 0)] for _ in range(300)]
    apart = [pair for pair in pairs if distinguishable(pair)[0, 1]]
    assert len(apart) > 20
    assert all(difference(*pair).bounds[0] > 0 for pair in apart)


def test_aggregates_match_their_definitions():
    rng = np.random.default_rng(3)
    mine, theirs = rng.random((2, 5, 4))  # scenarios, seeds
    first, second = (Runs([row[:, None].repeat(9, 1) for row in matrix], rng) for matrix in (mine, theirs))
    assert first.interquartile_mean()[0] == pytest.approx(stats.trim_mean(mine, 0.25, axis=None))
    assert first.optimality_gap()[0] == pytest.approx(1 - mine.mean())
    wins = np.mean([stats.mannwhitneyu(a, b).statistic / 16 for a, b in zip(mine, theirs, strict=True)])
    assert first.improvement_over(second)[0] == pytest.approx(wins)
    assert first.profile(np.array([0.4]))[0, 0] == pytest.approx((mine > 0.4).mean())


def test_bootstrap_intervals_cover_95_percent_with_three_seeds():
    rng, means, hits = np.random.default_rng(4), np.array([0.3, 0.5, 0.6, 0.8]), []
    for _ in range(400):
        runs = Runs([mean + 0.01 * noisy(rng, 3, 2) for mean in means], rng)
        found = [(runs.interquartile_mean(), 0.55), (runs.optimality_gap(), 0.45)]
        hits.append([low <= truth <= high for (_, low, high), truth in found])
    assert all(0.92 <= share <= 0.99 for share in np.mean(hits, axis=0))


def test_the_gate_needs_both_size_and_significance():
    old, scatter = np.full((1, 40), 100.0), np.resize([30.0, -30.0], 40)
    changes = {"unchanged": [0, -0.4], "regressed": [-1, scatter - 5], "improved": [1]}
    for status, amounts in changes.items():
        assert {judge("", "reward", old, old + amount, 0.005).status for amount in amounts} == {status}
    assert judge("", "reward", old, old + scatter - 5, 0.005, luck=30).status == "unchanged"
    assert judge("", "energy_kj", old, old + 1, 0.005).status == "regressed"
    assert judge("", "reward", -old, -old - 1, 0.005).status == "regressed"
    learner = old + np.array([[3], [-3], [0]])
    assert judge("", "reward", learner, learner + np.array([[-6], [2], [-2]]), 0.005).status == "unchanged"


def test_the_spread_between_episodes_excuses_no_collapsed_seed():
    old = np.tile([20.0, 180.0], (5, 5))
    assert judge("", "reward", old, old * (np.arange(5) != 2)[:, None], 0.005).status == "regressed"


def test_collapsed_seeds_cannot_excuse_themselves():
    old = 180 + noisy(np.random.default_rng(6), 5)
    for collapsed in (1, 2, 3):
        new = old * (np.arange(5) >= collapsed)[:, None]
        assert judge("", "reward", old, new, 0.005).status == "regressed"


def test_claims_are_judged_by_the_whole_interval():
    found = Estimate(10, ((1.0, 10**9),))  # 8.04 to 11.96
    verdicts = [verdict(found, *within) for within in [(8, 12), (9, None), (None, 8), (12, 13)]]
    assert verdicts == ["holds", "inconclusive", "does not hold", "does not hold"]
    assert [combine(verdicts[:k]) for k in (1, 2, 3)] == verdicts[:3]
    assert verdict(Estimate(10, ()), 0, 20) == "inconclusive"


def test_one_noisy_leader_hides_no_difference_beneath_it():
    swing = np.resize([1.0, -1.0], (1, 20))
    rewards = {"noisy": 11 + 40 * swing, "b": 9.5 + 3 * swing, "c": 9 + 0 * swing, "d": 0 * swing}
    blank = dict.fromkeys(("scenario", "description", "fingerprint", "name"), "") | {
        "sees": "local",
        "columns": CORE_COLUMNS,
    }
    blank |= {key: {} for key in ("settings", "identity", "parameters", "provenance")}
    rows = [
        Row(controller=name, trained=False, trials=[Trial(episodes={"reward": scores[0]})], **blank)
        for name, scores in rewards.items()
    ]
    assert [place.label for place in Board(rows).places] == ["1-4", "1-3", "1-3", "3-4"]
    assert [place.label for place in Board(rows[2:]).places] == ["1", "2"]


def test_the_gate_excuses_only_the_luck_that_the_recorded_controller_had():
    rng = np.random.default_rng(7)
    worlds, collapse = rng.normal(100, 10, (1, 100)), np.arange(100) % 20 > 0
    assert judge("", "reward", worlds, worlds * collapse, 0.005, luck=0).status == "regressed"
    assert (
        judge("", "reward", worlds, worlds + np.resize([19, -21], 100), 0.005, luck=0).status == "regressed"
    )
    flights = worlds + rng.normal(0, 15, (400, 2, 1, 100))
    assert np.mean([not judge("", "reward", old, new, 0.005, 21).passes for old, new in flights]) < 0.025
    assert not any(judge("", "reward", old, old * collapse, 0.005, 21).passes for old, _ in flights)
