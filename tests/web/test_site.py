"""The leaderboard in a real browser: on a folder store, on a tracking server, and as static files."""

import shutil
import warnings
from pathlib import Path

import psutil
import pytest
import requests

import hoverbench as hb
from support import TINY, channel, gone, wait_for, watch, write

NAME = "能登/Юг <img src=x onerror=alert(1)></script> $\\frac$ & a_b"
DESCRIPTION = "A <b>bold</b> claim & $5 * 2 | `x` [a](b)"
SHORT = "steps: 20\nevaluation: {episodes: 6}"


@pytest.fixture(scope="module")
def filled(tmp_path_factory, blank_database):
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(blank_database, folder)
    plain = write(folder / "plain.yaml", f"extends: teams\n{SHORT}")
    odd = write(folder / "odd.yaml", f"name: '{NAME}'\ndescription: '{DESCRIPTION}'\n{SHORT}")

    class Broken(hb.Controller):
        name = "broken"

        def start(self, mission, rngs):
            raise ValueError("<b>no fuel</b>")

    options = {"seeds": 2, "jobs": 1, "store": folder}
    hb.run(plain, ["static", "random", "kmeans", f"mappo:{TINY}", Broken], **options)
    hb.run(odd, ["static", "kmeans"], **options)
    hb.run(plain, ["static", "kmeans"], sweep={"drones.count": [2, 3]}, **options)
    return folder


def names(page):
    return [text.split()[0].partition(":")[0] for text in page.locator("tbody th").all_inner_texts()]


def ranked_by(filled, metric):
    (board,) = (
        b for b in hb.leaderboard("plain", store=filled, metric=metric).boards if not b.first.settings
    )
    return board, [place.row.name for place in board.places]


def walk_through(page, front, filled):
    """What a reader does, which must work alike wherever the site is."""
    page.goto(front)
    assert page.locator("h1").inner_text() == "kmeans is best overall"
    assert page.locator(".matrix thead a").all_inner_texts() == ["plain", f"{NAME:.37}..."]
    assert page.locator(".cards li li").all_inner_texts() == ["drones.count=2", "drones.count=3"]

    page.locator(".cards h3 a").first.click()
    board, order = ranked_by(filled, "reward")
    assert (page.locator("h1").inner_text(), names(page)) == ("plain", order)
    assert page.locator("td.rank").all_inner_texts() == [place.label for place in board.places]
    assert f"{board.scored[0].scores('coverage').mean():.3f} ±" in page.locator("tbody tr").first.inner_text()
    assert "<b>no fuel</b>" in page.locator("tr.failed").inner_text()

    page.get_by_role("link", name="energy (kJ)").click()
    by_energy = ranked_by(filled, "energy_kj")[1]
    assert names(page) == by_energy != order
    page.get_by_role("link", name="global", exact=True).click()
    page.reload()
    assert names(page) == [name for name in by_energy if name in ("static", "kmeans")]

    for name in ("static", "kmeans"):
        page.get_by_role("checkbox", name=name).focus()
        page.keyboard.press("Space")
    page.get_by_role("button", name="Compare").press("Enter")
    page.locator("canvas").nth(1).wait_for()
    rows = {row.name: row for row in board.scored}
    gap = abs(rows["kmeans"].scores("served").mean() - rows["static"].scores("served").mean())
    assert f"{gap:.1f} ±" in page.get_by_role("row", name="users served").inner_text()
    page.locator("#time").fill("20")
    assert set(page.locator(".coverage").all_inner_texts()) != {"0% served"}
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth > 400)")

    page.go_back()
    assert len(names(page)) == 2
    page.locator("header a").last.click()
    assert (page.locator("h1").inner_text(), page.locator("h1 + p").inner_text()) == (NAME, DESCRIPTION)
    page.set_viewport_size({"width": 375, "height": 700})
    for _ in range(3):
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        page.go_back()
    page.set_viewport_size({"width": 1700, "height": 900})


def test_the_report_is_the_same_site_and_drops_only_its_own_old_files(cli, filled, page):
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # such as for a missing glyph
        assert cli("report --store", filled).code == 0
    trouble = watch(page)
    walk_through(page, Path("report/index.html").resolve().as_uri(), filled)
    assert trouble == []
    mine = write("report/figures/mine.png", "")
    assert cli("report --store", filled, NAME).code == 0
    assert (mine.exists(), len(list(Path("report/figures").glob("*.pdf")))) == (True, 4)
    assert not list(Path("report").rglob("plain*"))


def test_a_folder_store_and_a_tracking_server_show_the_same_live_site(cli, spawn, filled, page):
    shutil.copytree(filled, "mlflow")
    server = spawn("ui --port 0")
    front = server.stdout.readline().strip()
    address = front.removesuffix("/leaderboard")
    processes = psutil.Process(server.pid).children(recursive=True)
    assert {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"} == {
        "127.0.0.1"
    }
    assert requests.get(front, headers={"Host": "evil.example"}).status_code == 403
    missing = requests.get(f"{front}/<b>")
    assert (missing.status_code, "fingerprint &lt;b&gt;" in missing.text) == (404, True)

    client = spawn(f"ui plain --port 0 --store {address}")
    trouble = watch(page, "http://127.0.0.1:")
    walk_through(page, front, filled)
    plain = client.stdout.readline().strip()
    walk_through(page, plain.rpartition("/")[0], filled)
    assert trouble == []

    page.goto(plain)
    assert page.locator("h1").inner_text() == "plain"
    line = f"run mlflow/plain.yaml -c sweep --jobs 1 --json --store {address}"
    first, second = cli(line), cli(line)
    assert (first.code, second.out, "Reused 1 of 1" in second.err) == (0, first.out, True)
    page.reload()
    assert "sweep" in names(page)

    for link, shown in [
        ("MLflow run of kmeans", "user_min_per_kj"),
        ("curves of mappo", "(mission/coverage)"),
        ("checkpoint 1 of mappo", "checkpoint.safetensors"),
        ("traceback of broken", "no fuel"),
    ]:
        page.get_by_role("link", name=link).click()
        page.get_by_text(shown).first.wait_for(timeout=60_000)
        page.goto(plain)
    page.locator("header a").last.click()
    page.get_by_role("link", name="Open these runs in MLflow").click()
    page.get_by_text("2 matching runs").wait_for(timeout=60_000)
    assert NAME.replace("/", "\N{DIVISION SLASH}") in page.locator("body").inner_text()
    assert DESCRIPTION in page.locator("body").inner_text()

    server.terminate()
    wait_for(lambda: gone([process.pid for process in processes]), 30)
    assert "cannot be used" in requests.get(plain).text


def test_an_outdated_row_shows_its_cause_and_an_edited_description_is_current(cli, store):
    line = "run foggy.yaml --plugin fog.py --episodes 3 -c"
    for extra_db, description, name in [(0, "Before.", "static"), (30, "After.", "sweep")]:
        channel(extra_db)
        write("foggy.yaml", f"description: {description}\nsteps: 5\nradio: {{channel: fog}}")
        cli(line, name)
    hb.report()
    shown = min(Path("report/boards").glob("*.html"), key=lambda path: len(path.name)).read_text()
    assert "outdated: its channel model has changed" in shown
    assert ("After." in shown, "Before." in shown) == (True, False)
