import json
import shutil
from pathlib import Path

import pytest
from support.command import ragmeter as command

import ragmeter
from ragmeter.local.manifest import DEFAULT_CHECKER

pytestmark = pytest.mark.models

THINGS = ("kettle", "lamp", "router", "printer", "blender", "heater")
THINGS += ("camera", "speaker", "monitor", "scanner", "drill", "fan")


def answers(ending):
    """For each thing an answer that ends so, and one with a wrong figure."""
    for months, thing in enumerate(THINGS, 11):
        row = {"question": "What is the warranty?", "group": thing}
        row["contexts"] = [f"Every {thing} comes with a warranty of {months} months."]
        yield {
            **row,
            "id": f"yes-{thing}",
            "answer": f"The {thing} has a {months}-month warranty{ending}.",
        }
        yield {**row, "id": f"no-{thing}", "answer": f"The {thing} has a 96-month warranty."}


@pytest.fixture
def reviewed(saved, label):
    def review(rows):
        run = saved(rows, ["grounded"])
        label(run, {row["id"]: row["id"].startswith("yes") for row in rows}, "grounded")
        return run

    return review


def test_the_checker_learns_what_a_team_accepts(reviewed, tmp_path):
    rows = list(answers(" and is popular with families in cold countries"))
    run, ours = reviewed(rows), tmp_path / "ours"
    found = command("calibrate", run, "--fit", ours, "--json", cwd=tmp_path).json
    assert (found["reviews"], found["supported"], found["folder"]) == (24, 12, str(ours))
    assert found["accuracy_before"] <= 0.6
    assert found["accuracy_after"] >= 0.9

    config = {"models": {"checker": str(ours)}}
    fitted = ragmeter.evaluate(rows[:2], metrics=["grounded"], config=config)
    assert [result.outcome for result in fitted.rows.results()] == ["passed", "failed"]
    assert fitted.info.models["checker"] != ragmeter.load(run).info.models["checker"]


def test_a_checker_that_is_no_better_is_not_written(reviewed, tmp_path):
    done = command("calibrate", reviewed(list(answers(""))), "--fit", "ours", cwd=tmp_path)
    assert (done.code, (tmp_path / "ours").exists()) == (0, False)
    assert "1.000 before" in " ".join(done.out.split())
    assert "no checker was written" in " ".join(done.out.split())


def test_too_few_reviews_and_a_folder_in_use_are_refused(reviewed, tmp_path):
    run = reviewed(list(answers(""))[:4])
    few = command("calibrate", run, "--fit", "ours", cwd=tmp_path)
    assert (few.code, "but has 2 and 2" in " ".join(few.err.split())) == (2, True)
    used = command("calibrate", run, "--fit", run, cwd=tmp_path)
    assert (used.code, "holds other files" in used.err) == (2, True)


def test_a_checker_of_format_1_opens(tmp_path):
    """The sample is a manifest alone: the reader's file beside it would be 11 MB."""
    sample = Path(__file__).parents[1] / "samples/checker-1.json"
    changes = json.loads(sample.read_text())["reader"]["changes"]
    shutil.copy(sample, tmp_path / "checker.json")
    shutil.copy(DEFAULT_CHECKER / changes, tmp_path)
    config = {"models": {"checker": str(tmp_path)}}
    report = ragmeter.evaluate(list(answers(""))[:2], metrics=["grounded"], config=config)
    assert [result.outcome for result in report.rows.results()] == ["passed", "failed"]
