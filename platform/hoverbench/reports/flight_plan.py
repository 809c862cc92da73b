"""The base, stations and tracks of one mission as GeoJSON and KML, for QGIS and Google Earth."""

import json
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from hoverbench.components.mission import Array, Mission
from hoverbench.maps.frame import LocalFrame
from hoverbench.reports.text import one_line
from hoverbench.simulation.frames import Frame
from hoverbench.simulation.terrain import Ground


@dataclass
class Mark:
    name: str
    kind: str  # base, station or track
    xy_m: Array  # (points, 2)
    altitude_m: Array  # (points,), above the ground


def marks(mission: Mission, frames: list[Frame]) -> list[Mark]:
    """A drone's station is the point of its track that is nearest to all the others."""
    found = [Mark("base", "base", mission.base_xy_m[None], np.zeros(1))]
    fixed_m = np.full(mission.drones.count, mission.drones.altitude_m)
    altitudes_m = np.array([fixed_m if frame.altitude_m is None else frame.altitude_m for frame in frames]).T
    for u, (track_m, altitude_m) in enumerate(
        zip(np.stack([frame.drone_xy_m for frame in frames], 1), altitudes_m, strict=True)
    ):
        middle = [np.linalg.norm(track_m[:, None] - track_m, axis=2).sum(1).argmin()]
        found += [
            Mark(f"station {u}", "station", track_m[middle], altitude_m[middle]),
            Mark(f"track {u}", "track", track_m, altitude_m),
        ]
    return found


def as_geojson(found: list[Mark], mission: Mission, frame: LocalFrame) -> str:
    """Heights are above sea level where there is terrain, and otherwise above the ground."""
    features = []
    for mark in found:
        ground_m = Ground.of(mission.site.terrain).height_m(mark.xy_m) if mission.site.terrain else 0
        points = _on_earth(mark.xy_m, mark.altitude_m + ground_m, frame)
        geometry = (
            {"type": "LineString", "coordinates": points}
            if mark.kind == "track"
            else {"type": "Point", "coordinates": points[0]}
        )
        properties = {
            "name": mark.name,
            "kind": mark.kind,
            "altitude_m": round(float(mark.altitude_m.mean()), 1),
        }
        features.append({"type": "Feature", "properties": properties, "geometry": geometry})
    return json.dumps({"type": "FeatureCollection", "features": features})


def as_kml(found: list[Mark], title: str, frame: LocalFrame) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = one_line(title)
    for mark in found:
        placemark = SubElement(document, "Placemark")
        SubElement(placemark, "name").text = mark.name
        shape = SubElement(placemark, "LineString" if mark.kind == "track" else "Point")
        SubElement(shape, "altitudeMode").text = "relativeToGround"
        SubElement(shape, "coordinates").text = " ".join(
            ",".join(map(str, point)) for point in _on_earth(mark.xy_m, mark.altitude_m, frame)
        )
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _on_earth(xy_m: Array, height_m: Array, frame: LocalFrame) -> list[list[float]]:
    return list(np.column_stack([frame.from_metres(xy_m).round(7), height_m.round(1)]).tolist())
