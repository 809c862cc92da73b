from pathlib import Path

from support import write


def test_the_papers_study_scaled_down_runs_from_an_empty_store_to_the_page(cli):
    learner = "mappo:train_steps=40,episodes=2,epochs=1,validations=2,validation_episodes=1,width=8"
    done = cli(f"reproduce --learner {learner} --seeds 2 --episodes 20 --set steps=10 --jobs 1")
    assert done.code == 0, done.err
    assert done.err.startswith("This study trains ")
    verdicts = {
        line.split(" | ")[0][2:]: line.split(" | ")[-1][:-2]
        for line in Path("study/verdicts.md").read_text().split("## Variations")[0].splitlines()
        if line.startswith("| ")
    }
    assert verdicts["At 5 dB, five or six drones serve nobody"] == "does not hold"
    assert len(verdicts) == 1 + 11
    assert (
        len(list(Path("study/figures").glob("*.pdf")))
        == Path("study/index.html").read_text().count("<img")
        == 11
    )


def test_a_study_of_ones_own(cli, store):
    text = """
        title: Lines
        scenario: paper
        claims:
          - claim: Sweeping beats waiting
            measures: [{label: ratio, of: {controller: sweep}, over: {controller: static}, within: [2, null]}]
            vary: true
        variations: {three drones: {drones.count: 3}}
    """
    done = cli("reproduce --episodes 200 --jobs 1", write("mine.yaml", text))
    assert done.code == 0
    assert [
        line.split("  ")[-1].strip() for line in done.out.splitlines() if line.startswith("Sweeping")
    ] == ["does not hold", "holds"]
    done = cli("reproduce", write("mine.yaml", text.replace("sweep}", "swep}")))
    assert (done.code, "mine.yaml, line 4: claims.0" in done.err, "did you mean 'sweep'" in done.err) == (
        2,
        True,
        True,
    )
