import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st

import hoverbench as hb
from hoverbench.evaluation.rollout import Pilot
from hoverbench.simulation.terrain import Ground, bullington_db, equivalent_edges
from hoverbench_plugins.controllers.planner import Planner
from support import raster, scores, standing, world


def by_the_standard(distances_m, heights_m, first_m, last_m, carrier_ghz, radius_m=4 / 3 * 6_371_000):
    """ITU-R P.1812, section 4.3.1, one line at a time."""
    length, wavelength = distances_m[-1], 0.2998 / carrier_ghz
    inner = [
        (x, h + x * (length - x) / (2 * radius_m))
        for x, h in zip(distances_m[1:-1], heights_m[1:-1], strict=True)
    ]

    def parameter(x, z):
        return (z - (first_m * (length - x) + last_m * x) / length) * math.sqrt(
            2 * length / (wavelength * x * (length - x))
        )

    slope = max((z - first_m) / x for x, z in inner)
    if slope <= (last_m - first_m) / length:
        v = max(parameter(x, z) for x, z in inner)
    else:
        back = max((z - last_m) / (length - x) for x, z in inner)
        edge = (last_m - first_m + back * length) / (slope + back)
        v = parameter(edge, first_m + slope * edge)
    knife = 6.9 + 20 * math.log10(math.sqrt((v - 0.1) ** 2 + 1) + v - 0.1) if v > -0.78 else 0
    return knife + (1 - math.exp(-knife / 6)) * (10 + length / 50_000)


def ours(distances_m, heights_m, first_m, last_m, carrier_ghz, radius_m=4 / 3 * 6_371_000):
    length_m, edge = np.array(distances_m[-1:], float), np.empty(1)
    shares = np.array(distances_m[1:-1]) / length_m
    above_m = np.array(heights_m[1:-1]) - first_m * (1 - shares) - last_m * shares
    equivalent_edges(above_m[:, None].copy(), shares, length_m, 0.2998 / carrier_ghz, radius_m, edge)
    return bullington_db(edge, length_m).item()


def test_the_itus_validation_value():
    """The path b2iseac_rural_land_1km of the validation examples of ITU-R P.1812."""
    path = (
        [0.0, 200.0, 400.0, 600.0, 800.0, 1000.0],
        [764.4, 764.4, 739.9, 695.3, 644.3, 620.3],
        814.4,
        617.3,
        0.0953,
        19113000.0,
    )
    assert (ours(*path), by_the_standard(*path)) == pytest.approx([15.33794877] * 2, abs=1e-7)


@given(st.integers(0, 2**32), st.floats(0.1, 30))
def test_any_profile_agrees_with_the_standard(seed, carrier_ghz):
    rng = np.random.default_rng(seed)
    path = (
        [0, *np.sort(rng.uniform(1, 30_000, 12))],
        rng.uniform(0, 200, 13),
        *rng.uniform(50, 500, 2),
        carrier_ghz,
    )
    assert ours(*path) == pytest.approx(by_the_standard(*path), abs=1e-6)


def ridge(x_m, y_m):
    return 500 + 150 * np.exp(-(((x_m - 1500) / 300) ** 2)) + 0 * y_m


def test_a_ridge_adds_its_loss_to_the_simulator_and_the_what_if_and_its_climb_to_the_energy():
    keys = {
        "drones__count": 1,
        "drones__start": [[1200, 900]],
        "drones__altitude_m": 50,
        "drones__max_move_m": 600,
    }
    hilly, flat = (
        standing([(500, 900), (2000, 900)], **keys, **site) for site in ({"site": raster(ridge)}, {})
    )
    first, second = (
        hb.Simulator(w, hb.Episodes("test", range(1))).step(np.array([[[600.0, 0]]])) for w in (hilly, flat)
    )
    x_m = np.linspace(1800, 500, 131)
    expected_db = by_the_standard(1800 - x_m, ridge(x_m, 0), ridge(1800, 0) + 50, ridge(500, 0) + 1.5, 1)
    lost_db = 10 * np.log10(second.facts.offers.gain / first.facts.offers.gain)[0, 0]
    assert lost_db == pytest.approx([expected_db, 0], abs=0.3)
    assert expected_db > 25
    climb_kj = hilly.energy.climb_power_w(hilly.mission) * (650 - ridge(1200, 0)) / 3 / 1000
    assert first.energy_kj - second.energy_kj == pytest.approx(climb_kj, rel=0.01)
    places_m = np.array([[[[1800.0, 900]], [[900, 900]], [[1800, 900]]]])
    forecast = hb.WhatIf(hilly.mission).serve(places_m, first.facts.user_xy_m)
    assert forecast.sinr[0, ::2] == pytest.approx(first.facts.sinr.repeat(2, 0))
    assert forecast.sinr[0, 1, 0] > 1000 * forecast.sinr[0, 0, 0]


def plane(lon, lat):
    return 300 + 4000 * (lon - 7.4) + 9000 * (lat - 45.4)


@pytest.mark.parametrize(
    ("name", "crs", "driver", "corner", "cell", "cells"),
    [
        ("dem.tif", "EPSG:32632", "GTiff", (373_000, 5_033_000), 30, 200),
        ("dem.tif", "EPSG:4326", "GTiff", (7.39, 45.44), 3e-4, 200),
        ("dem.asc", "EPSG:3857", "AAIGrid", (822_000, 5_691_000), 50, 160),
        ("N45E007.hgt", "EPSG:4326", "SRTMHGT", (7 - 1 / 2400, 46 + 1 / 2400), 1 / 1200, 1201),
    ],
)
def test_a_grid_in_any_form_gives_the_same_ground(name, crs, driver, corner, cell, cells):
    steps = (np.arange(cells) + 0.5) * cell
    heights = plane(
        *pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(
            *np.meshgrid(corner[0] + steps, corner[1] - steps)
        )
    )
    transform = rasterio.Affine(cell, 0, corner[0], 0, -cell, corner[1])
    with rasterio.open(name, "w", driver, cells, cells, 1, crs, transform, "int16") as grid:
        grid.write(heights.round().astype("int16"), 1)
    ground = Ground.of(world(site={"origin": [45.4, 7.4], "terrain": name}).mission.site.terrain)
    lon, lat, _ = pyproj.Geod(ellps="WGS84").fwd(7.4, 45.4, math.degrees(math.atan2(2000, 1500)), 2500)
    assert ground.height_m(np.array([[0, 0], [2000, 1500]])) == pytest.approx([300, plane(lon, lat)], abs=0.6)


def test_an_unusable_grid_names_the_cause():
    def refusal(site, **more):
        with pytest.raises(hb.InputError, match=r"site\.terrain: .*dem\.tif") as caught:
            world(site=site, **more)
        return str(caught.value)

    assert "does not cover the whole area" in refusal(raster(ridge), area_m=[3000, 4000])
    assert re.search(
        r"covers (3199|3200) x .* origin \[44.9991\d, 6.9987\d\]", refusal({"terrain": "dem.tif"})
    )
    assert "no data under" in refusal(raster(lambda x, y: np.where(x > 2900, -9999, 5 + 0 * y)))
    assert "no data under" in refusal(raster(lambda x, y: np.where(x > 2900, 0, 650 + 0 * y)))
    assert "no coordinate system" in refusal(raster(ridge, crs=None))
    site = raster(ridge)
    Path("dem.tif").write_bytes(Path("dem.tif").read_bytes()[:3000])
    assert "damaged" in refusal(site)


def test_ignoring_the_canyons_hills_costs_coverage():
    class Flat(Planner):
        def start(self, mission, rngs):
            return super().start(replace(mission, site=replace(mission.site, terrain=None)), rngs)

    knowing, ignoring = (
        scores(world("canyon", steps=25), Pilot(kind(rounds=2)), 6)["coverage"] for kind in (Planner, Flat)
    )
    assert knowing.mean() > ignoring.mean() + 0.08
