"""Weighted sites from a map or a table: points, and polygons that teams spread over."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placement, require_inside
from hoverbench_plugins.datafiles.options import SiteOptions
from hoverbench_plugins.datafiles.text import decode


@dataclass(frozen=True)
class Sites:
    """In the area's metres. A polygon is cut into triangles, and a point is a triangle of no size."""

    triangles_m: hb.Array  # (n, 3, 2)
    weights: hb.Array  # (n,)
    landmarks: hb.Landmarks


def read_sites(options: SiteOptions, path: Path, mission: hb.Mission) -> Sites:
    data = hb.read_bytes(path)
    if hb.binary_kind(data) or data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b"[", b"<"):
        return _read_map(options, path, mission)
    return _read_csv(options, path, decode(path, data), mission)


def place_points(
    options: SiteOptions,
    points: hb.Array,
    weights: hb.Array,
    degrees: bool | None,
    mission: hb.Mission,
    source: str,
) -> Sites:
    crs, kept = options.guess_crs(points, degrees, source), _weighted(weights, source)
    where = options.placement(crs, points[kept], mission, source)
    xy_m, weights = where(points[kept]), weights[kept]
    inside = ((xy_m >= 0) & (xy_m <= mission.area_m)).all(1)
    _confine(options, xy_m, inside.astype(float), weights, where, mission, source)
    xy_m, weights = xy_m[inside], weights[inside]
    return Sites(
        xy_m[:, None].repeat(3, 1),
        weights,
        hb.Landmarks(where.on_earth, np.column_stack([xy_m, weights]).tolist()),
    )


def _read_csv(options: SiteOptions, path: Path, text: str, mission: hb.Mission) -> Sites:
    from hoverbench_plugins.datafiles import columns
    from hoverbench_plugins.datafiles.table import Table

    expected = "x and y or lat and lon (name others with columns: {x: ..., y: ...})"
    table = Table(path, text, lambda names: bool(columns.position_roles(names, options)), expected)
    weight = options.weight or ("weight" if "weight" in table.names else None)
    points, degrees = columns.read_positions(
        table, options, [weight] if weight and not options.weights else []
    )
    weights = np.ones(len(points))
    if weight and options.weights:
        weights = _by_category(table.column(weight).tolist(), options.weights, path)
    elif weight:
        weights = table.numbers(weight)
        table.refuse(table.column(weight), weights < 0, "is negative")
    return place_points(options, points, weights, degrees, mission, str(path))


def _read_map(options: SiteOptions, path: Path, mission: hb.Mission) -> Sites:
    import shapely

    features, source = hb.read_map(path, options.layer, options.weight), str(path)
    weights = (
        _by_category(features.values, options.weights, path)
        if options.weights
        else _numbers(features, options, path)
    )
    shapes, feature, weights = (
        column[_weighted(weights, source)] for column in (features.shapes, features.feature, weights)
    )
    corners, crs = shapely.get_coordinates(shapes), features.crs or options.crs
    crs = crs or options.guess_crs(corners, hb.crs_of(features, path, "; or set crs") is not None, source)
    where = options.placement(crs, corners, mission, source)
    shapes = shapely.make_valid(shapely.transform(shapes, where), method="structure")
    # A feature's weight is shared among its parts: by area, or equally among points.
    sizes = np.where(shapely.area(shapes) > 0, shapely.area(shapes), 1)
    weights = weights * sizes / np.bincount(feature, sizes)[feature]
    cut = shapely.intersection(shapes, shapely.box(0, 0, *mission.area_m))
    inside = np.where(shapely.area(shapes) > 0, shapely.area(cut) / sizes, ~shapely.is_empty(cut))
    _confine(options, shapely.get_coordinates(shapes), inside, weights, where, mission, source)
    cut, weights = cut[inside > 0], (weights * inside)[inside > 0]
    is_area, centres_m = shapely.area(cut) > 0, shapely.get_coordinates(shapely.centroid(cut))
    triangles, owner = shapely.get_parts(
        shapely.constrained_delaunay_triangles(cut[is_area]), return_index=True
    )
    rings = shapely.get_rings(shapely.get_parts(cut[is_area]))
    return Sites(
        np.concatenate(
            [
                centres_m[~is_area, None].repeat(3, 1),
                shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3],
            ]
        ),
        np.concatenate(
            [
                weights[~is_area],
                (weights[is_area] / shapely.area(cut[is_area]))[owner] * shapely.area(triangles),
            ]
        ),
        hb.Landmarks(
            where.on_earth,
            np.column_stack([centres_m, weights]).tolist(),
            [tuple(ring.coords[:-1]) for ring in rings],
        ),
    )


def _weighted(weights: hb.Array, source: str) -> hb.Array:
    if not weights.any():
        raise hb.InputError(f"{source}: every weight is zero")
    return weights > 0


def _confine(
    options: SiteOptions,
    xy_m: hb.Array,
    inside: hb.Array,
    weights: hb.Array,
    where: Placement,
    mission: hb.Mission,
    source: str,
) -> None:
    """`inside` is the share of each site that lies in the area."""
    if not (options.crop and inside.any()):
        advice = ". To leave out what lies beyond it, set crop: true" if inside.any() else ""
        require_inside(xy_m, 1.0, mission.area_m, where, source, advice)
    elif (cut := inside < 1 - 1e-9).any():
        lost = 1 - weights @ inside / weights.sum()
        hb.notify(
            f"{source}: cropping to the area cut or left out {cut.sum():,} of {len(inside):,} sites, with "
            f"{lost:.0%} of the weight"
        )


def _by_category(values: Any, weights: dict[str, float], path: Path) -> hb.Array:
    def plain(value: object) -> str:
        text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        return unicodedata.normalize("NFKC", text).strip().rstrip(".").casefold()

    found = [plain(value) for value in values]
    wanted = {plain(name): weight for name, weight in weights.items()}
    counts, spelling = Counter(found), dict(zip(found, map(str, values), strict=True))
    for name in weights:
        if plain(name) not in counts:
            raise hb.InputError(
                f"{path}: weights: no site has the category '{name}'; it has {_listed(counts, spelling)}"
            )
    if others := Counter({name: count for name, count in counts.items() if name not in wanted}):
        hb.notify(f"{path}: left out the categories that have no weight: {_listed(others, spelling)}")
    return np.array([wanted.get(name, 0.0) for name in found])


def _listed(counts: Counter[str], spelling: dict[str, str]) -> str:
    return ", ".join(f"'{spelling[name]:.60}' ({count:,})" for name, count in counts.most_common(12))


def _numbers(features: hb.Features, options: SiteOptions, path: Path) -> hb.Array:
    weights = []
    for number, value in zip(features.feature, features.values, strict=True):
        is_missing = value is None or value != value
        try:
            weights.append(1.0 if is_missing and not options.weight else float(value))
        except (TypeError, ValueError):
            weights.append(np.nan)
        if not 0 <= weights[-1] < 1e30:
            counts = Counter(map(str, features.values))
            known = _listed(counts, {name: name for name in counts})
            advice = f"; for categories, give weights: {{CATEGORY: NUMBER}} from {known}"
            shown = "null" if is_missing else f"{value!r:.60}"
            raise hb.InputError(
                f"{path}, feature {number}: the weight {shown} is not a number of 0 or "
                f"more{advice if isinstance(value, str) else ''}"
            )
    return np.array(weights)
