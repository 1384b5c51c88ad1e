import random

import openpyxl
import pytest
from support.command import ragmeter, read_jsonl, write_jsonl

from ragmeter import evaluate
from ragmeter.feedback.glicko import Rating, rate_all


@pytest.fixture
def rated(tmp_path):
    def run(votes, *flags):
        path = tmp_path / "votes"
        path.write_text(votes, "utf-8") if isinstance(votes, str) else write_jsonl(path, votes)
        return ragmeter("feedback", path, *flags, cwd=tmp_path)

    return run


def by_system(done, *keys):
    return {row["system"]: tuple(row[key] for key in keys) for row in done.json["ratings"]}


def thumbs(system, up, down):
    return [{"system": system, "vote": "up"}] * up + [{"system": system, "vote": "down"}] * down


def test_glickmans_worked_example(rated, tmp_path):
    start = "system,rating,deviation\nme,1500,200\nx,1400,30\ny,1550,100\nz,1700,300"
    (tmp_path / "start.csv").write_text(start)
    done = rated("winner,loser\nme,x\ny,me\nz,me", "--start", "start.csv", "--json")
    rating, deviation, volatility = by_system(done, "rating", "deviation", "volatility")["me"]
    # The paper rounds at each step. Without that, its 1464.06 is 1464.0507.
    assert (rating, deviation) == pytest.approx((1464.06, 151.52), abs=0.01)
    assert volatility == pytest.approx(0.05999, abs=1e-5)


def test_many_votes_give_the_odds_that_they_show(rated):
    # Odds of 9 to 1 are 400 * log10(9) = 382 points, and 4 to 1 are 241.
    pairs = [{"a": "new", "b": "old", "winner": winner} for winner in "aaaab"] * 200
    found = by_system(rated(thumbs("live", 900, 100) + pairs, "--json"), "rating")
    assert found["live"][0] == pytest.approx(1882, abs=3)
    assert found["new"][0] - found["old"][0] == pytest.approx(241, abs=3)


def test_the_order_of_the_votes_means_nothing_and_more_narrow_the_deviation(rated):
    votes = thumbs("few", 8, 2) + thumbs("many", 160, 40)
    found = rated(votes, "--json")
    assert found.json == rated(votes[::-1], "--json").json
    deviations = by_system(found, "deviation")
    assert deviations["many"][0] < deviations["few"][0] / 2


def test_a_lead_is_called_clear_only_beyond_the_deviations(rated):
    assert "v2 is not clearly ahead of v1" in rated(thumbs("v1", 2, 2) + thumbs("v2", 3, 1)).out
    assert "v2 is clearly ahead of v1" in rated(thumbs("v1", 90, 90) + thumbs("v2", 150, 30)).out


def test_ratings_do_not_diverge_whatever_the_start():
    chance = random.Random(0)
    for _ in range(150):
        start = {
            name: Rating(
                chance.choice([-5000, 1500, 8000]),
                chance.choice([0, 30, 1000]),
                chance.choice([0.0001, 0.06, 1]),
            )
            for name in "ab"
        }
        results = {
            ("a", opponent, chance.choice([0.0, 0.5, 1.0])): chance.choice([1, 50, 10**6])
            for opponent in ("b", "c", None)
        }
        assert all(abs(x) < 20_000 for rating in rate_all(results, start).values() for x in rating)


def test_the_json_output_can_be_the_next_start(rated, tmp_path):
    first = rated(thumbs("v1", 30, 10) + thumbs("idle", 5, 5), "--json")
    (tmp_path / "start.json").write_text(first.out)
    second = rated(thumbs("v1", 30, 10), "--start", "start.json", "--json")
    before, after = by_system(first, "deviation"), by_system(second, "deviation")
    assert (after["v1"] < before["v1"], after["idle"]) == (True, before["idle"])


@pytest.mark.parametrize(
    ("up", "down"),
    [("Thumbs Up", "thumbsDown"), (True, False), (1, 0), (1.0, -1.0), ("+1", "-1"), ("👍🏽", "👎")],
)
def test_thumbs_in_any_spelling(rated, up, down):
    votes = [{"Version": 2, "thumbs": each} for each in (up, up, down, None)]
    done = rated(votes, "--json")
    assert (by_system(done, "up", "down"), done.json["without_vote"]) == ({"2": (2, 1)}, 1)


def test_zero_between_one_and_minus_one_is_no_vote(rated):
    done = rated("system,score,question\nv,0,A\nv,1,B\nv,-1,C", "--json", "--export", "new.jsonl")
    assert (by_system(done, "up", "down"), done.json["export"]["added"]) == ({"v": (1, 1)}, 1)


def test_a_winner_is_a_side_a_name_or_a_tie(rated):
    winners = ["A", "model_b", "1.10", "tie (bothbad)", ""]
    done = rated("model_a;model_b;winner\n" + "\n".join(f"1.10;1.1;{w}" for w in winners), "--json")
    assert by_system(done, "wins", "losses", "ties") == {"1.10": (2, 1, 1), "1.1": (1, 2, 1)}


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("- {system: v1, vote: yes}\n- system: v1\n  vote: no\n", []),
        ('{"votes": [{"system": "v1", "vote": 1}, {"system": "v1", "vote": 0}]}', []),
        ("Votes of May\n\nsystem\tvote\nv1\tup\nv1\tdown\n", []),
        ("build,ok,rating\nv1,yes,5\nv1,no,2\n", ["system=build", "vote=ok"]),
        ('{"system": "v1", "fb": {"v": 1}}\n{"system": "v1", "fb": {"v": 0}}', ["vote=fb.v"]),
    ],
    ids=["yaml", "wrapped", "titled", "mapped", "nested"],
)
def test_votes_in_any_container(rated, text, flags):
    done = rated(text, "--json", *(f"--map={each}" for each in flags))
    assert by_system(done, "up", "down") == {"v1": (1, 1)}


def test_votes_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Version", "Liked"], ["v1", True], ["v1", False]):
        book.active.append(row)
    book.save(tmp_path / "votes.xlsx")
    done = ragmeter("feedback", tmp_path / "votes.xlsx", "--json")
    assert by_system(done, "up", "down") == {"v1": (1, 1)}


def test_systems_that_no_votes_link_are_not_compared(rated):
    done = rated([*thumbs("live", 300, 2), {"a": "x", "b": "y", "winner": "a"}])
    assert 'no chain of votes links "live" and "x"' in done.err
    assert "ahead" not in done.out
    assert "without a system" in rated([{"vote": "up"}]).err


def test_thumbs_down_become_cases_that_can_be_run(rated, tmp_path):
    earlier = [{"role": "user", "content": "Tell me about Pro."}]
    votes = [
        {"system": "v1", "vote": "down", "question": "And its price?", "history": earlier},
        {"system": "v1", "vote": "down", "question": "Which port?", "answer": "80"},
        {
            "system": "v2",
            "vote": "down",
            "query": "which  port",
            "comment": "Old",
            "correction": 443,
        },
        {"system": "v2", "vote": "up", "question": "Which host?"},
        {"system": "v2", "vote": "down"},
    ]
    assert "1 thumb down without a question" in rated(votes, "--export", "new.jsonl").err
    port, price = read_jsonl(tmp_path / "new.jsonl")
    assert (port["question"], price["history"]) == ("Which port?", earlier)
    assert port["metadata"] == {
        "thumbs_down": 2,
        "systems": ["v1", "v2"],
        "disliked_answers": ["80"],
        "comments": ["Old"],
        "suggested_references": ["443"],
    }
    assert (
        evaluate(tmp_path / "new.jsonl", lambda _: "443", metrics=["refusal_rate"]).summary.cases
        == 2
    )


def test_an_export_never_changes_a_run(rated, saved):
    votes = [{"system": "v", "vote": "down", "question": "Why?"}]
    assert "is part of a run" in rated(votes, "--export", saved(1) / "cases.jsonl").err


def test_an_export_only_adds_the_questions_that_the_file_lacks(rated, tmp_path):
    cases, mine = tmp_path / "cases.jsonl", '{"question": "Which port?",  "references": ["443"]}'
    cases.write_text(mine)
    votes = [{"system": "v", "vote": 0, "question": each} for each in ("which port", "Why?")]
    for added in (1, 0):
        found = rated(votes, "--export", "cases.jsonl", "--json").json["export"]
        assert (found["added"], found["known"]) == (added, 2 - added)
    assert cases.read_text().splitlines()[0] == mine
    assert len(read_jsonl(cases)) == 2


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("system,vote\nv,up\nv,4", [], 'line 3: "vote" must be up or down'),
        ('{"system": "v", "feedback": {"score": 1}}', [], "--map vote=COLUMN"),
        ("a,b,winner\nx,y,z", [], 'line 2: the winner must be "a", "b", "tie", "x" or "y"'),
        ("a,b,winner\nx,,x", [], "line 2: a winner needs the two systems"),
        ("system,stars\nv,4", [], 'The columns are "system", "stars"'),
        ("", [], "no row has a thumb"),
        ("[[1]]", [], "a row must be an object"),
        ("system,vote\nv,up", ["--map", "stars=vote"], "The fields of a vote are"),
        ("system,vote\nv,up", ["--map", "system=build"], "--map system=build names no column"),
        ("system,vote\nv,up", ["--export", "votes"], "holds the votes"),
        ("system,vote\nv,up", ["--export", "new.csv"], "exported as JSONL"),
        ("system,vote\nv,up", ["--start", "votes"], 'needs a "system" and a "rating"'),
    ],
)
def test_bad_input_is_one_error(rated, text, flags, message):
    done = rated(text, *flags)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert message in done.err
