"""A scenario's `site` keys and files, as what is fixed to the ground in the area's metres."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from hoverbench.components.mission import Ring, Site, Terrain
from hoverbench.errors import InputError
from hoverbench.files import stamp
from hoverbench.maps.elevation import read_elevation
from hoverbench.maps.frame import LocalFrame
from hoverbench.maps.layers import crs_of, read_map
from hoverbench.scenario.parameters import BadKeyError
from hoverbench.scenario.schema import Base, SiteKeys
from hoverbench.simulation.zones import Zones, merge_zones, outlines

_ZONE_MARGIN_M = 10.0  # beyond the area, so that cutting a zone there opens no way round it
_ZONE_TOLERANCE_M = 1.0


def build_site(keys: SiteKeys, area_m: tuple[float, float]) -> Site:
    files = [path for path in (keys.terrain, keys.no_fly) if isinstance(path, Path)]
    return _built(keys, area_m, repr([stamp(path) for path in files]))


def place_base(base: Base, site: Site, area_m: tuple[float, float]) -> Base:
    """The same base, with its position in the area's metres."""
    key, xy_m = "base.xy_m", np.array(base.xy_m)
    if base.lat_lon:
        if site.frame is None:
            raise BadKeyError("base.lat_lon", "needs site.origin, which places the area on Earth")
        key, (xy_m,) = "base.lat_lon", site.frame.to_metres(np.array(base.lat_lon[::-1]))
    x_m, y_m = xy_m.tolist()
    if not (0 <= x_m <= area_m[0] and 0 <= y_m <= area_m[1]):
        raise BadKeyError(
            key, f"[{x_m:.0f}, {y_m:.0f}] m is outside the area of {area_m[0]:g} x {area_m[1]:g} m"
        )
    if site.no_fly and Zones.of(site.no_fly).contain(xy_m):
        raise BadKeyError(key, f"[{x_m:.0f}, {y_m:.0f}] m is inside a zone of site.no_fly")
    return base.model_copy(update={"xy_m": (x_m, y_m)})


@lru_cache(4)
def _built(keys: SiteKeys, area_m: tuple[float, float], _stamps: str) -> Site:
    frame, terrain = LocalFrame(*keys.origin) if keys.origin else None, None
    if keys.no_fly_layer and not isinstance(keys.no_fly, Path):
        raise BadKeyError("site.no_fly_layer", "goes with a map file in site.no_fly")
    try:
        if isinstance(keys.no_fly, Path):
            no_fly = _read_zones(keys.no_fly, keys.no_fly_layer, frame, area_m)
        else:
            no_fly = merge_zones(keys.no_fly) if keys.no_fly else ()
    except InputError as error:
        raise BadKeyError("site.no_fly", str(error)) from None
    try:
        terrain = Terrain(*read_elevation(keys.terrain, frame, area_m)) if keys.terrain else None
    except InputError as error:
        raise BadKeyError("site.terrain", str(error)) from None
    return Site(no_fly, keys.towers or (), frame, terrain)


def _read_zones(
    path: Path, layer: str | None, frame: LocalFrame | None, area_m: tuple[float, float]
) -> tuple[Ring, ...]:
    import shapely

    features = read_map(path, layer, points=False, layer_key="site.no_fly_layer")
    shapes = shapely.make_valid(features.shapes, method="structure")
    if crs := crs_of(features, path):
        if frame is None:
            raise InputError(
                f"{path}: needs site.origin, the latitude and longitude of the area's south-west corner"
            )
        shapes = shapely.make_valid(
            shapely.transform(shapes, lambda points: frame.to_metres(points, crs)), method="structure"
        )
    around = shapely.box(0, 0, *area_m).buffer(_ZONE_MARGIN_M, join_style="mitre")
    zones = shapely.union_all(shapely.intersection(shapes, around)).buffer(0)
    if zones.is_empty:
        raise InputError(f"{path}: none of its {len(shapes):,} polygons touches the area; check site.origin")
    # Issued zones are often circles of hundreds of corners. Growing them first keeps all that was forbidden.
    if shapely.get_num_coordinates(zones) > 100:
        zones = zones.buffer(_ZONE_TOLERANCE_M, join_style="mitre").simplify(_ZONE_TOLERANCE_M)
    return outlines(zones)
