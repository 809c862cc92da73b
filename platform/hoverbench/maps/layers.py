"""The features of a map file, read through GDAL."""

import fnmatch
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hoverbench import limits
from hoverbench.errors import InputError, suggest
from hoverbench.log import notify
from hoverbench.maps.frame import DEGREES
from hoverbench.maps.unpacking import Dataset, Unpacker

_POINT, _POLYGON, _FIRST_COLLECTION = 0, 3, 4  # shapely's ids of geometry types


@dataclass(frozen=True)
class Features:
    """The points and polygons of one or more layers. A feature of several parts has a row for each."""

    name: str
    shapes: NDArray[Any]  # shapely geometries
    feature: NDArray[Any]  # the number of each one's feature, from 1
    values: NDArray[Any]  # of the field that was asked for
    crs: str | None  # None if the file declares none
    is_geojson: bool
    fields: list[str]
    skipped: int


def read_map(
    path: Path,
    layer: str | None = None,
    field: str | None = None,
    *,
    points: bool = True,
    layer_key: str = "layer",
) -> Features:
    """`layer` is a name, the only name that contains it, or a pattern, whose matches are joined.

    Without it, just one layer may have usable shapes and the `field`. Without a `field`, any `weight` is
    read.
    """
    import pyogrio.errors
    import shapely.errors

    with (
        tempfile.TemporaryDirectory(prefix="hoverbench-") as folder,
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            datasets = Unpacker(Path(folder)).file(path)
            found = _choose(
                list(_layers(datasets, layer, field or "weight", points)), layer, field, points, layer_key
            )
        except (
            InputError,
            pyogrio.errors.DataSourceError,
            pyogrio.errors.DataLayerError,
            shapely.errors.ShapelyError,
            UnicodeError,
        ) as error:
            cause = str(error).replace(folder, "").removeprefix(f"{path}: ")
            lead = "" if isinstance(error, InputError) else "the map is damaged: "
            raise InputError(f"{path}: {lead}{cause:.1500}") from None
    if found.skipped:
        notify(f"{path}: skipped {found.skipped:,} of its features, for having no {_wanted(points)}")
    return found


def _wanted(points: bool) -> str:
    return "point or polygon" if points else "polygon"


def _layers(datasets: list[Dataset], pattern: str | None, field: str, points: bool) -> Iterator[Features]:
    import pyogrio

    listed = [
        (dataset.name or name, dataset, k)
        for dataset in datasets
        for k, (name, _) in enumerate(pyogrio.list_layers(dataset.address))
    ]
    limits.enforce("the number of layers", len(listed), limits.LAYERS)
    names = [name for name, _, _ in listed]
    wanted = _matching(names, pattern) if pattern else names
    for name, dataset, index in listed:
        if name in wanted:
            yield _read(name, dataset, index, field, points)


def _matching(names: list[str], pattern: str) -> list[str]:
    if pattern in names:
        return [pattern]
    is_pattern = "*" in pattern or "?" in pattern
    found = [
        name
        for name in names
        if fnmatch.fnmatchcase(name.lower(), pattern.lower() if is_pattern else f"*{pattern.lower()}*")
    ]
    if not found or (len(found) > 1 and not is_pattern):
        raise InputError(f"'{pattern}' names no single layer; choose from {', '.join(found or names)}")
    return found


def _read(name: str, dataset: Dataset, index: int, field: str, points: bool) -> Features:
    import pyogrio
    import shapely

    meta, _, geometries, columns = pyogrio.raw.read(dataset.address, layer=index, force_2d=True)
    shapes = shapely.from_wkb([] if geometries is None else geometries, on_invalid="fix")
    count = len(shapes)
    limits.enforce(
        "the number of corners", int(shapely.get_num_coordinates(shapes).sum()), limits.MAP_CORNERS
    )
    broken = ~shapely.is_valid(shapes) & (shapely.get_dimensions(shapes) == 2)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure")
    feature = np.arange(count)
    while (shapely.get_type_id(shapes) >= _FIRST_COLLECTION).any():
        shapes, parent = shapely.get_parts(shapes, return_index=True)
        feature = feature[parent]
    if not points:  # a zone is often drawn as a closed path
        closed = shapely.is_closed(shapes) & (shapely.get_num_coordinates(shapes) > 3)
        shapes[closed] = [shapely.Polygon(path.coords) for path in shapes[closed]]
    usable = np.isin(
        shapely.get_type_id(shapes), [_POINT, _POLYGON] if points else [_POLYGON]
    ) & ~shapely.is_empty(shapes)
    values = np.full(count, None)
    for title, column in zip(meta["fields"], columns, strict=True):
        if title.strip().casefold() == field.casefold():  # features may spell it differently
            values = np.where(
                [value is None or value != value for value in values], column.astype(object), values
            )
    feature = feature[usable]
    crs = dataset.crs if dataset.is_geojson else meta["crs"]
    return Features(
        name,
        shapes[usable],
        feature + 1,
        values[feature],
        crs,
        dataset.is_geojson,
        list(meta["fields"]),
        count - len(set(feature)),
    )


def _choose(
    layers: list[Features], pattern: str | None, field: str | None, points: bool, layer_key: str
) -> Features:
    usable = [layer for layer in layers if len(layer.shapes)]
    if not usable:
        raise InputError(f"it holds no {_wanted(points)}")
    if field:
        known = {title.strip().casefold(): title for layer in usable for title in layer.fields}
        if field.casefold() not in known:
            raise InputError(f"there is no property '{field}'; {suggest(field, known.values())}")
        usable = [
            layer
            for layer in usable
            if field.casefold() in {title.strip().casefold() for title in layer.fields}
        ]
    if len(usable) > 1 and not pattern:
        listed = ", ".join(f"{layer.name} ({len(set(layer.feature)):,} features)" for layer in usable)
        raise InputError(
            f"it has several layers, so set {layer_key} to one name, or to a pattern such as '*' to join "
            f"them: {listed}"
        )
    if len({layer.crs for layer in usable}) > 1:
        raise InputError(f"the layers that match '{pattern}' are in different coordinate systems")
    firsts = np.cumsum([0, *(layer.feature.max() for layer in usable)])
    return Features(
        ", ".join(layer.name for layer in usable),
        np.concatenate([layer.shapes for layer in usable]),
        np.concatenate([layer.feature + first for layer, first in zip(usable, firsts, strict=False)]),
        np.concatenate([layer.values for layer in usable]),
        usable[0].crs,
        usable[0].is_geojson,
        [title for layer in usable for title in layer.fields],
        sum(layer.skipped for layer in usable),
    )


def crs_of(features: Features, path: Path, advice: str = "") -> str | None:
    """None for GeoJSON that is in the area's own metres, which the standard forbids but people write."""
    import shapely

    if features.crs is None and not features.is_geojson:
        raise InputError(
            f"{path}: it declares no coordinate system, as a shapefile does in its .prj file{advice}"
        )
    could_be_degrees = (abs(shapely.get_coordinates(features.shapes)) <= (360, 90)).all()
    return features.crs or (DEGREES if could_be_degrees else None)
