"""Sites and zones from map files. Distances are checked against geodesics on the WGS 84 ellipsoid."""

import gzip
import json
import socket
import zipfile
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from PIL import Image

import hoverbench as hb
from support import tracks, world, write

ORIGIN = [45, 7]
PLACES = np.array([[7.01, 45.01], [7.02, 45.005]])


def metres(lon_lat):
    azimuth, _, distance = pyproj.Geod(ellps="WGS84").inv(7, 45, *lon_lat)
    return [distance * np.sin(np.radians(azimuth)), distance * np.cos(np.radians(azimuth))]


EXPECTED = np.column_stack([[metres(place) for place in PLACES], [2, 1500]])


def geojson(*features, **more):
    listed = [
        {"type": "Feature", "properties": p, "geometry": t and {"type": t, "coordinates": c}}
        for t, c, p in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": listed, **more})


def through_gdal(path, crs="EPSG:4326", shapes=None, **options):
    points = np.column_stack(
        pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(*PLACES.T)
    )
    shapes = shapely.points(points) if shapes is None else shapes
    values = [np.array([2.0, 1500])[: len(shapes)]]
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), values, ["hit"], crs=crs, geometry_type=shapes[0].geom_type, **options
    )
    return path


def zipped(name, *patterns, before=b""):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in [path for pattern in patterns for path in Path().glob(pattern)]:
            archive.write(path, f"issued/{path}")
    Path(name).write_bytes(before + Path(name).read_bytes())
    return name


def loaded(path, origin=ORIGIN, **parameters):
    return world(site__origin=origin, users__mobility={"name": "hotspots", "path": str(path), **parameters})


def sites(path, origin=ORIGIN, **parameters):
    tried = loaded(path, origin, **parameters)
    return np.array(tried.mobility.landmarks(tried.mission).sites_m)


def gzipped(path):
    Path("map.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    return "map.gz"


FORMS = {
    "csv": lambda: write("s.csv", "Longitude,Latitude,hit\n7.01,45.01,2\n7.02,45.005,1500\n"),
    "csv in metres": lambda: write(
        "s.csv", "\ufeffSurvey\r\n\r\nY (m);X (m);Hit\r\n1.111,4;788,3;2\r\n;;\r\n555,9;1.576,8;1.500\r\n"
    ),
    "geojson": lambda: write(
        "s.txt",
        geojson(
            (None, None, {}),
            ("Point", [7.01, 45.01, 300, 0], {"HIT": "2"}),
            ("MultiPoint", [[7.02, 45.005]], {"hit": 1500}),
        ),
    ),
    "geojson in mercator": lambda: gzipped(through_gdal("s.geojson", "EPSG:3857")),
    "shapefile": lambda: through_gdal("s.shp", "EPSG:32632"),
    "shapefile in feet": lambda: through_gdal("s.shp", "+proj=utm +zone=32 +datum=WGS84 +units=us-ft"),
    "zip behind a web page": lambda: (
        through_gdal("s.shp", "EPSG:32632") and zipped("m.zip", "s.*", before=b"<html><hr>")
    ),
    "geopackage": lambda: through_gdal("s.gpkg", "EPSG:3035"),
    "kml": lambda: through_gdal("s.kml", driver="KML"),
    "kmz": lambda: through_gdal("s.kml", driver="KML") and zipped("m.kmz", "s.kml"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_map_in_any_form_gives_the_same_sites(form):
    assert sites(FORMS[form](), weight="hit") == pytest.approx(EXPECTED, abs=0.1)


def test_a_declared_system_in_feet_is_obeyed_whatever_units_say():
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::2229"}}  # California, in US feet
    path = write(
        "f.geojson", geojson(("Point", [6.4e6, 1.84e6], {}), ("Point", [6.4e6 + 3000, 1.84e6], {}), crs=crs)
    )
    first, second = sites(path, None, units="metres")[:, :2]
    assert np.linalg.norm(second - first) == pytest.approx(3000 * 0.3048, rel=1e-3)


def test_teams_spread_evenly_over_a_polygon_and_keep_out_of_its_hole():
    outer = [[0, 0], [1000, 0], [2000, 0], [2000, 1000], [0, 1000], [0, 0]]
    hole = [[0, 0], [1000, 0], [1000, 500], [0, 500], [0, 0]]
    path = write(
        "a.geojson", geojson(("Polygon", [np.add(outer, 500).tolist(), np.add(hole, 600).tolist()], {}))
    )
    xy_m = tracks(loaded(path, None, teams=200, radius_m=0), 30).xy_m[:, 0].reshape(-1, 2)
    area = shapely.Polygon(np.add(outer, 500), [np.add(hole, 600)])
    assert shapely.contains_xy(area.buffer(0.01), *xy_m.T).all()
    assert xy_m.mean(0) == pytest.approx(area.centroid.coords[0], abs=20)


def test_categories_weigh_sites_and_cropping_counts_what_it_leaves_out(capfd):
    graded = [
        (7.01, "Destroyed"),
        (7.011, " destroyed"),
        (7.012, "Minor"),
        (7.013, "Intact"),
        (7.5, "Destroyed"),
    ]
    path = write("g.geojson", geojson(*(("Point", [lon, 45.01], {"grade": grade}) for lon, grade in graded)))
    options = {"weight": "Grade", "weights": {"Destroyed": 3, "Minor": 1}}
    with pytest.raises(hb.InputError, match=r"25% of the positions fall outside .* set crop: true"):
        sites(path, **options)
    assert sites(path, crop=True, **options)[:, 2].tolist() == [3, 3, 1]
    notices = capfd.readouterr().err
    assert ("'Intact' (1)" in notices, "1 of 4 sites, with 30% of the weight" in notices) == (True, True)
    with pytest.raises(hb.InputError, match=r"no site has the category 'Gone'; it has .*'Minor' \(1\)"):
        sites(path, weight="grade", weights={"Gone": 1})


def test_several_layers_are_listed_and_can_be_chosen_or_joined():
    through_gdal("m.gpkg", layer="damage_points")
    through_gdal("m.gpkg", layer="shelters", shapes=shapely.points([[7.015, 45.02]]))
    through_gdal("m.gpkg", layer="roads", shapes=np.array([shapely.LineString(PLACES)]))
    with pytest.raises(
        hb.InputError, match=r"several layers.*damage_points \(2 features\), shelters \(1 features\)$"
    ):
        sites("m.gpkg")
    assert [len(sites("m.gpkg", layer=name)) for name in ("damage", "shelters", "*")] == [2, 1, 3]


def test_an_edited_companion_of_a_shapefile_changes_the_fingerprint():
    before = loaded(through_gdal("s.shp"), weight="hit").fingerprint
    Path("s.dbf").write_bytes(Path("s.dbf").read_bytes().replace(b"1500", b"1700"))
    assert (sites("s.shp", weight="hit")[1, 2], loaded("s.shp", weight="hit").fingerprint != before) == (
        1700,
        True,
    )


def test_no_fly_zones_come_from_a_map_beside_the_file_that_names_it(cli):
    Path("far").mkdir()
    through_gdal("far/z.kml", shapes=np.array([shapely.box(6.9, 45.005, 7.02, 45.01)]), driver="KML")
    write("far/zoned.yaml", "site: {origin: [45, 7], no_fly: z.kml}\nusers: {mobility: hotspots}")
    write("mine.yaml", "extends: far/zoned.yaml")
    (ring,) = world("mine.yaml").mission.site.no_fly
    assert np.max(ring, 0)[0] == pytest.approx(metres([7.02, 45.005])[0], abs=0.1)
    assert cli("show mine.yaml --map m.png").code == 0
    assert (
        np.abs(np.array(Image.open("m.png").convert("RGB"), int) - (241, 214, 213)).max(2) < 4
    ).mean() > 0.04


def test_a_zone_may_be_drawn_as_a_closed_path():
    path = write("z.geojson", geojson(("LineString", [[500, 500], [900, 500], [900, 900], [500, 500]], {})))
    (ring,) = world(site__no_fly=str(path)).mission.site.no_fly
    assert sorted(ring) == [(500, 500), (900, 500), (900, 900)]


def without(suffix):
    through_gdal("s.shp", "EPSG:32632")
    Path(f"s{suffix}").unlink()
    return "s.shp"


def cut(path, size):
    Path(path).write_bytes(Path(path).read_bytes()[:size])
    return path


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: without(".dbf"), "lacks s.dbf"),
        (lambda: without(".prj"), "declares no coordinate system"),
        (lambda: cut(through_gdal("s.shp") and zipped("m.zip", "s.*"), 300), "archive is broken"),
        (lambda: cut(through_gdal("s.shp"), 140), "cut short"),
        (lambda: write("n.txt", "") and zipped("m.zip", "n.txt"), "holds no map"),
        (lambda: cut(through_gdal("s.gpkg"), 5000), "damaged"),
        (lambda: write("s", "x,y,hits\n1,2,3\n"), "no column 'hit'; did you mean 'hits'"),
        (lambda: write("s", "x,y,hit\n10,20,3\n10,20,\n"), "line 3: hit: '' is not a number"),
        (lambda: write("s", "x,y,hit\n10,20,-3\n"), "line 2: hit: '-3' is negative"),
        (lambda: write("s", "x,y,hit\n10,20,0\n"), "every weight is zero"),
        (lambda: write("s", "x,y,hit\n7.01,45.01,2\n7.02,45.005,1\n"), "look like longitude and latitude"),
        (lambda: write("s", geojson(("Point", [7, 45], {"hit": None}))), "feature 1: the weight null"),
        (lambda: write("s", geojson(("Point", [7, 45], {"hit": "Minor"}))), "for categories, give weights"),
        (
            lambda: write("s", geojson(("Point", [7, 45], {"hits": 1}))),
            "no property 'hit'; did you mean 'hits'",
        ),
        (
            lambda: write("s", geojson(("LineString", [[7, 45], [8, 45]], {"hit": 1}))),
            "holds no point or polygon",
        ),
        (lambda: write("s", '{"features": ['), "line 1: not valid JSON"),
        (lambda: write("s", "[" * 100_000), "nested too deeply"),
        (lambda: write("s", "<kml><Document>"), "not valid XML"),
    ],
)
def test_an_unusable_map_names_the_file_and_cause(make, message):
    path = make()
    with pytest.raises(hb.InputError, match=f"/{path}[:,]") as caught:
        sites(path, weight="hit")
    assert message in str(caught.value)


def test_the_size_limit_applies_after_unpacking(monkeypatch):
    write("big.geojson", geojson(("Point", [7.01, 45.01], {})) + " " * 50_000)
    monkeypatch.setattr(hb.limits, "DATA_BYTES", 20_000)
    with pytest.raises(hb.InputError, match="unpacked size is above the limit"):
        sites(zipped("m.zip", "big.geojson"))


def test_no_file_makes_us_open_a_network_address_or_another_file():
    secret = Path(through_gdal("secret.geojson")).resolve()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/x"
        link = {"type": "link", "properties": {"href": url, "type": "proj4"}}
        vrt = "<OGRVRTDataSource><OGRVRTLayer name='secret'><SrcDataSource>{}</SrcDataSource>"
        vrt += "</OGRVRTLayer></OGRVRTDataSource>"
        for text in [
            geojson(("Point", [7.01, 45.01], {}), crs=link),
            geojson(("Point", [7.01, 45.01], {}), crs={"type": "name", "properties": {"name": url}}),
            vrt.format(f"/vsicurl/{url}.geojson"),
            vrt.format(secret),
            f"<kml>{vrt.format(secret)}</kml>",
            json.dumps({"note": vrt.format(secret), "features": []}),
            f"<kml><NetworkLink><Link><href>{url}.kml</href></Link></NetworkLink></kml>",
            f"<OGRWFSDataSource><URL>{url}</URL></OGRWFSDataSource>",
        ]:
            with pytest.raises(hb.InputError):
                sites(write("map.geojson", text))
        source = f"<SimpleSource><SourceFilename>/vsicurl/{url}.tif</SourceFilename></SimpleSource>"
        band = f"<VRTRasterBand band='1'>{source}</VRTRasterBand>"
        write("dem.tif", f"<VRTDataset rasterXSize='9' rasterYSize='9'>{band}</VRTDataset>")
        with pytest.raises(hb.InputError, match="no elevation grid"):
            world(site={"origin": ORIGIN, "terrain": "dem.tif"})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
