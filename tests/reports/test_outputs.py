import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hoverbench as hb
from support import TINY, controller, watch, write

NAME = "=1+1 <img src=x onerror=alert(1)></script> $\\frac$ 50% a_b & {c} | #^~"


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    write(
        folder / "odd.yaml",
        f"name: '{NAME}'\ndescription: '@SUM(1) {NAME}'\nsteps: 20\nevaluation: {{episodes: 4}}",
    )
    options = {"seeds": 2, "jobs": 1, "store": folder}
    hb.run(
        folder / "odd.yaml", ["static", "sweep", f"mappo:{TINY}"], sweep={"drones.count": [2, 3]}, **options
    )
    return folder


def test_csv_keeps_formulas_inert_and_numbers_whole(cli, filled):
    records = list(csv.DictReader(io.StringIO(cli("leaderboard --format csv --store", filled).out)))
    assert {record["scenario"] for record in records} == {f"'{NAME}"}
    assert [float(record["reward"]) for record in records] == hb.leaderboard(store=filled).to_dataframe()[
        "reward"
    ].tolist()


def test_markdown_keeps_text_as_text(cli, filled):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").parse(cli("leaderboard --format markdown --store", filled).out)
    pieces = [child for token in tokens for child in token.children or ()]
    assert {piece.type for piece in pieces} == {"text"}
    assert pieces[0].content == f"{NAME} [drones.count=2]"
    assert sum(token.type == "tr_open" for token in tokens) == 2 * 4


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex")
def test_latex_compiles(cli, filled):
    tables = cli("leaderboard --format latex --store", filled).out
    write(
        "paper.tex",
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{tables}\\end{{document}}",
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout


def test_marl_eval_reads_every_seed_of_the_export(cli, filled):
    from marl_eval.utils.data_processing_utils import create_matrices_for_rliable, data_process_pipeline
    from marl_eval.utils.diagnose_data_errors import DiagnoseData

    def exported():
        return cli("leaderboard --format marl-eval --store copy")

    shutil.copytree(filled, "copy")
    cli("run copy/odd.yaml -c random --set drones.count=2 --store copy")
    done = exported()
    assert "left out random" in done.err
    assert all(DiagnoseData(json.loads(done.out)).check_data()["hoverbench"].values())
    processed = data_process_pipeline(json.loads(done.out), ["return"])
    matrices = create_matrices_for_rliable(processed, "hoverbench", ["return"])[0]["mean_served"]
    for k, board in enumerate(hb.leaderboard(store=filled).boards):
        for row in board.scored:
            by_seed = np.resize(row.scores("served").mean(1), 2)
            assert matrices[row.controller.replace(",", ";")][:, k] == pytest.approx(by_seed)
    cli(f"run copy/odd.yaml -c mappo:{TINY} --set drones.count=2 --seeds 3 --jobs 1 --store copy")
    assert (exported().code, "Run the first with --seeds 3" in exported().err) == (2, True)


def test_the_replay_follows_its_slider(cli, store, page):
    write("odd.yaml", f"extends: paper\nname: '{NAME}'")
    assert (
        cli(f"replay odd.yaml -c static -c sweep -c random -c kmeans -c mappo:{TINY} --episode 3").code == 0
    )
    assert Path("replay.html").stat().st_size < 1e6
    assert cli("leaderboard --json").rows == {}
    trouble = watch(page)
    page.goto(Path("replay.html").resolve().as_uri())
    before = page.locator("canvas").first.screenshot()
    page.locator("#time").fill("30")
    assert page.locator("canvas").first.screenshot() != before
    assert (page.locator("#clock").inner_text(), page.locator("h1").inner_text()) == (
        "30:00 min",
        f"{NAME}, episode 3",
    )
    tried = hb.load_world("paper")
    simulator = hb.Simulator(tried, hb.Episodes("test", range(3, 4)))
    act = controller("sweep").start(tried.mission, [None])
    for _ in range(30):
        served = simulator.step(act(simulator.observe("global"))).served[0]
    assert page.locator(".coverage").nth(1).inner_text() == f"{int(served / 2 + 0.5)}% served"
    assert trouble == []


def test_the_replay_as_a_gif(cli):
    assert cli("replay paper -c static -c sweep --set steps=5 --out two.gif").code == 0
    with Image.open("two.gif") as gif:
        assert (gif.n_frames, gif.width, Path("mlflow").exists()) == (6, 580, False)
    assert "from 0 to 99" in cli("replay paper -c sweep --episode 100").err
