import contextlib
import gzip
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hoverbench as hb
from hoverbench_plugins.datafiles.bonnmotion import read_bonnmotion
from hoverbench_plugins.datafiles.ns2 import read_ns2
from support import TINY, scores, tracks, world, write

# Two users over 120 s. The first walks east and then north; the second waits, then walks south.
WALKS = {
    "2": [(0, 100, 100), (60, 220, 100), (120, 220, 160)],
    "10": [(0, 900, 900), (60, 900, 900), (120, 900, 600)],
}
ROWS = [(name, *point) for name, walk in WALKS.items() for point in walk]
EXPECTED = np.array(
    [
        [[100, 100], [160, 100], [220, 100], [220, 130], [220, 160]],
        [[900, 900]] * 3 + [[900, 750], [900, 600]],
    ]
).swapaxes(0, 1)


def table(header, pattern, rows=ROWS, times=None):
    return (
        "\n".join(
            [
                header,
                *(pattern.format(n=n, t=times[t // 60] if times else t, x=x, y=y) for n, t, x, y in rows),
            ]
        )
        + "\n"
    )


def gpx(*walks):
    point = '<trkpt lat="{}" lon="{}"><ele>3</ele><time>{}</time></trkpt>\n'
    body = "".join(f"<trk><trkseg>{''.join(point.format(*p) for p in walk)}</trkseg></trk>" for walk in walks)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><metadata><time>1999-01-01T00:00:00Z</time></metadata>{body}</gpx>'


SAME_MOVEMENT = {
    "csv": table("node,time,x,y", "{n},{t},{x},{y}"),
    "csv shuffled": table("Y,X,User ID,Time (s),note", "{y},{x},{n},{t},", ROWS[::-1]),
    "csv spreadsheet": "\ufeffSurvey;;;\r\n;;;\r\n"
    + table("ID;T;X;Y", "{n};{t},0;{x},00;{y}").replace("\n", "\r\n;;;\r\n"),
    "csv quoted tabs": table('"id"\t"time_ms"\t"x"\t"y"', '"{n}"\t{t}000\t {x} \t{y}'),
    "csv total": table("id,time,x,y", "{n},{t},{x},{y}") + "Total,360,3240,2760\n",
    "csv sumo": table("timestep_time;person_id;person_x;person_y;person_pos", "{t}.00;{n};{x};{y};0"),
    "csv no header": table("", "{n} {t}.0 {x}.0 {y}.0"),
    "csv unix ms": table(
        "id,timestamp,x,y", "{n},{t},{x},{y}", times=[1700000000000, 1700000060000, 1700000120000]
    ),
    "csv zones": table(
        "id,time,x,y",
        "{n},{t},{x},{y}",
        times=["2024-01-01T01:00:00+01:00", "2024-01-01T00:01:00Z", "2024-01-01 00:02:00.0"],
    ),
    "csv midnight": table(
        "id,Date,Time,x,y,",
        "{n},{t},{x},{y}",
        times=["31.12.2023,23:59:00", "01.01.2024,00:00:00", "01.01.2024,00:01:00"],
    ),
    "csv american": table(
        "id,time,x,y", "{n},{t},{x},{y}", times=["3/4/24 12:59 PM", "3/4/24 1:00 PM", "3/4/24 1:01 PM"]
    ),
    "csv clock": table("id,time,x,y", "{n},{t},{x},{y}", times=["9:59:00", "10:00:00", "10:01:00"]),
    "bonnmotion": "0 100 100 60 220 100 120 220 160\n0 900 900 60 900 900 120 900 600\n",
    "bonnmotion 3d": "#3D\n0 100 100 1 60 220 100 2 120 220 160 3\n0 900 900 0 60 900 900 0 120 900 600 0\n",
    "bonnmotion disaster": "\n".join(str(value) for _, *point in ROWS for value in (*point, 0)),
    "ns2": """
        set god_ [God instance]
        $ns_ at 6.0e+1 "$node_(2) setdest 220 160 1"   # interrupts the longer leg
        $ns_ at 0 "$node_(2) setdest 700 100 2"
        # $ns_ at 0 "$node_(10) setdest 1 1 1"
        $ns_ at 10 "$node_(10) setdest 5 5 0"
        $ns_ at 20 "$node_(10) setdest 900 900 3"
        $ns_ at 60 "$node_(10) setdest 900 600 5"
        $ns_ at 70 "$god_ set-dist 1 2 2"
        $node_(10) set X_ 900
        $node_(10) set Y_ 900
        $node_(2) set Z_ 0
        $node_(2) set Y_ 100
        $node_(2) set X_ 100
    """,
    "fcd": "<fcd-export>"
    + "".join(
        f'<timestep time="00:0{k}:00"><vehicle id="10" x="{b[1]}" y="{b[2]}">'
        f'<person id="2" x="{a[1]}" y="{a[2]}"/></vehicle></timestep>'
        for k, (a, b) in enumerate(zip(*WALKS.values(), strict=True))
    )
    + '<timestep time="00:03:00"/></fcd-export>',
}


def replayed(text=None, path="trace.txt", steps=4, **parameters):
    if text is not None:
        write(path, text)
    return world(users__mobility={"name": "trace", "path": path, **parameters}, steps=steps, step_s=30)


@pytest.mark.parametrize("form", SAME_MOVEMENT)
def test_the_same_movement_in_any_form_gives_the_same_tracks_and_scores(form):
    reference = scores(replayed(SAME_MOVEMENT["csv"]), "kmeans", 2)["reward"]
    plain = replayed(SAME_MOVEMENT[form])
    Path("packed.gz").write_bytes(gzip.compress(Path("trace.txt").read_bytes()))
    for tried in (plain, replayed(path="packed.gz")):
        assert tracks(tried).xy_m[0] == pytest.approx(EXPECTED)
        assert np.array_equal(scores(tried, "kmeans", 2)["reward"], reference)


def test_recorded_users_are_absent_outside_their_span_and_simulated_ones_are_parked():
    late = "id,time,x,y\na,0,10,10\na,120,10,10\nb,30,50,50\nb,60,80,50\n"
    assert tracks(replayed(late)).active[0, :, 1].tolist() == [0, 1, 1, 0, 0]
    assert tracks(replayed(late, max_gap_s=100)).active[0, :, 0].tolist() == [1, 0, 0, 0, 1]
    parked = tracks(replayed("0 10 10 120 10 10\n30 50 50 60 80 50\n"))
    assert (parked.active.all(), parked.xy_m[0, :, 1, 0].tolist()) == (True, [50, 50, 80, 80, 80])
    silent = "\n".join(map(str, [0, 9, 9, 0, 20, 9, 9, 2, 50, 9, 9, 0, 90, 9, 9, 1, 120, 9, 9, 0]))
    assert tracks(replayed(silent)).active[0, :, 0].tolist() == [1, 0, 0, 1, 1]


def test_a_car_and_a_person_of_one_id_are_two_users():
    step = (
        '<timestep time="{}"><vehicle id="0" x="100" y="100"/><person id="0" x="2000" y="2000"/></timestep>'
    )
    found = tracks(replayed(f"<fcd-export>{step.format(0)}{step.format(120)}</fcd-export>"))
    assert found.xy_m[0, 2].tolist() == [[100, 100], [2000, 2000]]


def test_a_gpx_track_rests_between_its_segments_and_untimed_tracks_are_left_out(capfd):
    points = [(45, 7, f"2024-05-01T10:{time}Z") for time in ("00:00", "00:30", "01:50", "02:00")]
    text = gpx(points[:2], points[2:]).replace("</trk><trk>", "")
    planned = "<trk><trkseg>" + '<trkpt lat="45" lon="7"/>' * 9 + "</trkseg></trk>"
    write("logs/walk.gpx", text.replace("</gpx>", f"{planned}</gpx>"))
    write("logs/plan.gpx", f"<gpx>{planned}</gpx>")
    assert tracks(replayed(path="logs")).active[0].T.tolist() == [[1, 1, 0, 0, 1]]
    assert "skipped 9 track points" in capfd.readouterr().err


@pytest.mark.parametrize("lost", [",", "0,0", "0.000000,0.000000", "NaN,NaN"])
def test_rows_without_a_fix_are_skipped_and_counted(lost, capfd):
    found = tracks(replayed(f"time,lat,lon\n0,34,-118\n60,{lost}\n120,34,-118\n"))
    assert (np.ptp(found.xy_m), "skipped 1 of its rows" in capfd.readouterr().err) == (0, True)


def test_users_who_come_after_the_mission_are_counted(capfd):
    replayed("id,time,x,y\na,0,9,9\na,120,9,9\nb,300,9,9\nb,400,9,9\n")
    assert "1 of its 2 users are never active" in capfd.readouterr().err


def test_ns2_jumps():
    text = '$node_(0) set X_ 10\n$ns_ at 60 "$node_(0) set X_ 500"\n$ns_ at 120 "$node_(0) set Y_ 7"\n'
    assert tracks(replayed(text)).xy_m[0, :, 0].tolist() == [[10, 0], [10, 0], [500, 0], [500, 0], [500, 7]]


def test_degrees_are_projected_from_the_origin_or_centred():
    # At 45 degrees north, a degree is 78,847 m of longitude and 111,132 m of latitude.
    # A hundredth of a degree further north, meridians are 0.02% closer.
    walk = [(45.0, 7.0, "2024-05-01T10:00:00Z"), (45.01, 7.02, "2024-05-01T11:02:00+01:00")]
    assert tracks(replayed(gpx([], walk), origin=[45, 7])).xy_m[0, -1, 0] == pytest.approx(
        [1576.7, 1111.5], abs=0.1
    )
    far_later = [*walk, (46, 8, "2024-05-01T18:00:00Z")]
    assert tracks(replayed(gpx(far_later))).xy_m[0, -1, 0] == pytest.approx(
        [1500 + 788.4, 1500 + 555.7], abs=0.2
    )
    across = "time,lat,N/S,lon,E/W\n0,45.0,S,179.99,E\n120,45.01,S,179.99,W\n"
    assert np.diff(tracks(replayed(across)).xy_m[0, ::4, 0], axis=0)[0] == pytest.approx(
        [1576.8, -1111.3], abs=0.2
    )
    geo = '<!-- <fcd-output.geo value="true"/> --><fcd-export>{}</fcd-export>'
    steps = "".join(f'<timestep time="{t}"><person id="a" x="7.01" y="45.01"/></timestep>' for t in (0, 120))
    assert tracks(replayed(geo.format(steps), origin=[45, 7])).xy_m[0, 0, 0] == pytest.approx(
        [788.3, 1111.4], abs=0.1
    )


def test_many_gpx_files_from_different_days():
    for day in (1, 2):
        write(
            f"logs/{day}.gpx",
            gpx([(45, 7 + day / 1000, f"2024-05-0{day}T10:0{minute}:00") for minute in (0, 2)]),
        )
    for path in ("logs", "logs/*.gpx", ["logs/1.gpx", "logs/2.gpx"]):
        assert tracks(replayed(path=path, align_starts=True)).active.sum((0, 1)).tolist() == [5, 5]


def test_other_columns_can_be_named():
    text = table("badge|logged|e|n", "{n}|{t}|{x}|{y}")
    columns = {"id": "Badge", "time": "logged", "x": "e", "y": "n"}
    assert tracks(replayed(text, columns=columns)).xy_m[0] == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "id,time,x,y\n1,0,10,10\n1,50,10,20\n",
            "lasts 50 s, under half of the mission's 120 s; lower steps or step_s",
        ),
        ("id,time,x,y\n1,0,-900,10\n1,120,-10,20\n", "100% of the positions fall outside the area"),
        ("id,time,x,y\n1,0,10,10\n\n1,120,ten,20\n", "line 4: x: 'ten' is not a number"),
        ("id,time,x,y\n1,0,10,10\n1,120,10,5,20,5\n", "line 3: more cells than the header"),
        ("id,time,x,y\n1,0,10,10\n,120,10,20\n", "line 3: id: '' names no user"),
        ("id;time;x;y\n1;0;1,250;10\n1;120;10;20\n", "may have a decimal mark or a thousands separator"),
        (
            "id,time,x,y\n1,01/02/2024 23:59,9,9\n1,02/02/2024 00:01,9,9\n",
            "can be read in two ways; set time_format",
        ),
        ("id,time,x,y\n1,23:59:00,9,9\n1,00:01:00,9,9\n", "add a date column"),
        ("badge,time,x,y\n1,0,10,10\n2,0,900,900\n1,120,10,10\n", "set columns: {id: NAME}"),
        (
            "id,time,x,y\nAnna,0,9,9\nANNA,120,9,9\n",
            "line 3: id: 'ANNA' differs from another user's name only in case",
        ),
        ("id,time,x,y\n1,0,9,9\n#N/A,120,9,9\n", "line 3: id: '#N/A' names no user"),
        ("id,time,x,y\n1,45355.41,9,9\n1,45355.46,9,9\n", "a spreadsheet's day number"),
        ("date,time,x,y\n2024-05-01,120000,9,9\n2024-05-01,120200,9,9\n", "may be HHMMSS"),
        ('{"type": "FeatureCollection"}', "this is JSON or GeoJSON"),
        ("<kml><Document/></kml>", "this is a KML map"),
        ("PK\3\4\0\0xl/workbook.xml", "this is an Excel or OpenDocument workbook"),
        ("%PDF-1.7", "this is a PDF document"),
        ("id,time,x,y\na,0,9,9\na,120,9,9\nb,86400,9,9\nb,86520,9,9\n", "set align_starts: true"),
        ("a,b,c\n1,2,3\n", "found no header row"),
        ("id,time,x,y\n", "no rows"),
        ("", "found no header row"),
        ("t\0i\0m\0e\0", "save it as UTF-8"),
        ("0 1 1 60 2\n", "line 1: 5 numbers do not make waypoints"),
        (
            '$node_(0) set X_ 1\n$ns_ at 1 "$node_(0) setdest 1 1 1 0"\n',
            "line 2: BonnMotion's DisasterArea export",
        ),
        ('$ns_ at 1 "$node_(0) setdest 1 1 [exec ls]"\n', "line 1: not an ns-2 movement command"),
        (
            '<gpx><trk><trkseg><trkpt lat="1" lon="1"/></trkseg></trk></gpx>',
            "only 0 of 1 track points have a time",
        ),
        (gpx([(1, 1, "1901-12-13T20:45:52Z")] * 3), "its times are unusable"),
        (gpx([(1, 1, "2024-01-01T00:00:00Z"), (1, 1, "noon")]), "line 2: 'noon' is not an ISO 8601 time"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx></gpx>', "entity declarations"),
        ('<fcd-export>\n<timestep time="0"><person id="a" x="1"/>', "line 2: the attribute 'y' is missing"),
        ("<gpx><trk>", "not valid XML"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_an_unusable_trace_names_the_file_and_cause(text, message):
    with pytest.raises(hb.InputError, match=r"trace\.txt") as caught:
        replayed(text)
    assert message in str(caught.value)


WORDS = [
    "$node_(1)",
    "$ns_",
    "at",
    "set",
    "X_",
    "setdest",
    '"',
    "#3D",
    "#",
    "\n",
    "\n",
    "0",
    "1",
    "2.5",
    "-1",
    "1e999",
    "nan",
    "1e-320",
    "²",
    "9" * 400,
]
LINES = [
    f'$ns_ at {t} "$node_(1) setdest 1 {v} {v}"\n'
    for t in (0, 5, "1e300")
    for v in (0, 3, -1, "1e-320", "1e14")
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS + LINES) | st.text(max_size=2), max_size=14).map(" ".join))
def test_any_text_gives_finite_tracks_or_our_own_error(text):
    for read in (read_ns2, read_bonnmotion):
        with contextlib.suppress(hb.InputError):
            assert np.isfinite(read(Path("fuzz"), text).in_order().sample(np.arange(9.0))[0]).all()


def test_a_learner_on_a_trace_says_that_it_saw_the_tracks(cli, store):
    write("s.yaml", "steps: 4\nstep_s: 30\nusers: {mobility: {name: trace, path: t.csv}}")
    write("t.csv", SAME_MOVEMENT["csv"])
    assert (
        "trained and tested on the same tracks"
        in cli(f"run s.yaml --seeds 1 -c mappo:{TINY.replace('960', '32')}").out
    )
