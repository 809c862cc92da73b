"""Weighted sites from a GeoJSON or CSV file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import hoverbench as hb
from hoverbench_plugins.datafiles.geography import Placed
from hoverbench_plugins.datafiles.text import decode, fault

Sites = tuple[hb.Array, hb.Array, bool | None]  # points (n, 2), weights (n,), and whether they are degrees


def read_sites(options: Placed, path: Path, weight: str | None) -> Sites:
    text = decode(path, hb.read_bytes(path))
    return (_read_geojson if text.lstrip()[:1] in ("{", "[") else _read_csv)(path, text, options, weight)


def _read_csv(path: Path, text: str, options: Placed, weight_name: str | None) -> Sites:
    from hoverbench_plugins.datafiles import columns
    from hoverbench_plugins.datafiles.table import Table

    expected = "x and y or lat and lon (name others with columns: {x: ..., y: ...})"
    table = Table(path, text, lambda names: bool(columns.position_roles(names, options)), expected)
    weight = weight_name or ("weight" if "weight" in table.names else None)
    points, degrees = columns.read_positions(table, options, [weight] if weight else [])
    if not weight:
        return points, np.ones(len(points)), degrees
    weights = table.numbers(weight)
    table.refuse(table.column(weight), weights < 0, "is negative")
    return points, weights, degrees


def _read_geojson(path: Path, text: str, options: Placed, weight_name: str | None) -> Sites:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise fault(path, error.lineno, f"not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise hb.InputError(f"{path}: the JSON is nested too deeply, or a number is too long") from None
    features = document.get("features", [document]) if isinstance(document, dict) else document
    if not (
        isinstance(features, list)
        and features
        and all(isinstance(f, dict) and "geometry" in f for f in features)
    ):
        raise hb.InputError(
            f"{path}: expected a GeoJSON FeatureCollection whose features each have a geometry"
        )
    points, weights = [], []
    for number, feature in enumerate(features, 1):
        try:
            places = _places(feature["geometry"])
            weight = _weight(feature.get("properties") or {}, weight_name)
        except (hb.InputError, TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
            cause = error if isinstance(error, hb.InputError) else "its geometry or properties are malformed"
            raise hb.InputError(f"{path}, feature {number}: {cause}") from None
        points += places
        weights += [weight / len(places)] * len(places)
    # The standard says degrees, but files in projected metres are common.
    return np.array(points), np.array(weights), bool((np.abs(points) <= (360, 90)).all())


def _places(geometry: Any) -> list[tuple[float, float]]:
    """A point, each point of a MultiPoint, or the middle of each polygon's outline."""
    kind = geometry["type"].lower() if geometry else "null"
    if kind not in ("point", "multipoint", "polygon", "multipolygon"):
        raise hb.InputError(f"a {kind} geometry is no site; use points or polygons")
    parts = geometry["coordinates"] if kind.startswith("multi") else [geometry["coordinates"]]
    if kind.endswith("polygon"):
        parts = [np.array(rings[0][:-1], float).mean(0) for rings in parts]
    places = [(float(part[0]), float(part[1])) for part in parts]
    if not places or not all(abs(x) + abs(y) < 1e15 for x, y in places):
        raise hb.InputError("its coordinates are empty or not finite")
    return places


def _weight(properties: dict[str, Any], name: str | None) -> float:
    by_name = {key.strip().casefold(): value for key, value in properties.items()}
    if name and name.casefold() not in by_name:
        raise hb.InputError(f"there is no property '{name}'; {hb.suggest(name, by_name)}")
    value = properties.get(name or "weight", by_name.get((name or "weight").casefold(), 1))
    if isinstance(value, str) and value.strip().replace(".", "", 1).isdecimal():
        value = float(value)
    if not (isinstance(value, int | float) and 0 <= value < 1e30):
        raise hb.InputError(f"the weight {json.dumps(value):.60} is not a number of 0 or more")
    return float(value)
