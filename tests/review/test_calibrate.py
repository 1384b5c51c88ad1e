import numpy as np
import pytest
from support.command import ragmeter

from ragmeter import metric
from ragmeter.review.file import save_judgments
from ragmeter.stats.agreement import corrected_mean
from ragmeter.stats.intervals import mean_interval

# exact_match passes the even cases. People agree on all but q1, q3 and q8.
PEOPLE = {f"q{n}": (n % 2 == 0) != (n in (1, 3, 8)) for n in range(10)}


def calibrated(run, *flags, name="exact_match"):
    return ragmeter("calibrate", run, "--json", *flags).json["metrics"][name]


def test_agreement_and_the_corrected_mean(saved, label):
    run = saved(30)
    label(run, PEOPLE | {"q10": "unsure"})
    found = calibrated(run)
    assert found["confusion"] == {"true_pass": 4, "false_fail": 2, "false_pass": 1, "true_fail": 3}
    figures = [found[key] for key in ("balanced_accuracy", "kappa", "auc")]
    assert figures == pytest.approx([17 / 24, 0.4, 17 / 24])
    assert [(each["id"], each["human"]) for each in found["disagreements"]] == [
        ("q1", True),
        ("q3", True),
        ("q8", False),
    ]
    assert (found["reviewed"], found["unsure"], found["corrected"]["units"]) == (10, 1, 30)
    assert [found[key]["mean"] for key in ("automatic", "human", "corrected")] == pytest.approx(
        [0.5, 0.6, 0.6]
    )
    text = ragmeter("calibrate", run).out
    assert "0.708 (" in text
    assert "do not show that its verdicts beat guessing" in text


def test_the_estimate_is_that_of_ppi_python():
    labels = [1, 1, 1, 0, 0, 1, 0, 1]
    scores = [0.9, 0.7, 0.4, 0.2, 0.5, 1.0, 0.0, 0.8]
    rest = [0.1, 0.3, 0.9, 0.2, 0.6, 0.0, 0.4, 1.0, 0.3, 0.2, 0.1, 0.5]
    assert corrected_mean(labels, scores, rest).mean == pytest.approx(0.5054830084, abs=1e-9)


@pytest.mark.parametrize("scores", [[1, 1, 1, 1], [0, 1, 0, 1]], ids=["constant", "backwards"])
def test_a_useless_metric_leaves_the_exact_interval_of_the_reviews(scores):
    found = corrected_mean([1, 0, 1, 0], scores, [1, 1, 0] * 100)
    assert found == pytest.approx((0.5, 0.0676, 0.9324, 0), abs=1e-4)


@pytest.mark.parametrize(
    ("size", "rate", "accuracy"), [(8, 0.97, 0.9), (20, 0.5, 0.5), (100, 0.8, 0.95)]
)
def test_the_interval_covers_and_is_not_much_wider_than_the_reviews_alone(size, rate, accuracy):
    generator = np.random.default_rng(0)
    held, ratios = 0, []
    for _ in range(300):
        truth = generator.random(size + 400) < rate
        scores = truth ^ (generator.random(len(truth)) > accuracy)
        _, low, high, _ = corrected_mean(truth[:size], scores[:size], scores[size:])
        held += low <= rate <= high
        ratios.append((high - low) / np.ptp(mean_interval(truth[:size])))
    assert held / 300 >= 0.93
    assert np.mean(ratios) < (0.8 if size == 100 else 1.03)


def test_copies_within_a_group_do_not_narrow_any_interval(saved, label):
    single = saved(30)
    label(single, PEOPLE)
    copies = saved(150, group=lambda n: f"g{n % 30}")
    label(copies, {f"q{n}": PEOPLE[f"q{n % 30}"] for n in range(150) if n % 30 < 10})
    one, five = calibrated(single), calibrated(copies)
    assert (five["human"], five["corrected"]["units"]) == (one["human"], 30)
    assert five["corrected"] == pytest.approx(one["corrected"], abs=0.02)
    assert five["kappa_interval"] == pytest.approx(one["kappa_interval"])


def test_a_few_agreeing_reviews_do_not_prove_a_metric(saved, label):
    run = saved(30)
    label(run, {"q0": True, "q1": False, "q2": True})
    found = calibrated(run)
    assert found["balanced_accuracy"] == 1
    assert found["balanced_accuracy_interval"][0] < 0.5
    assert found["corrected"]["high"] - found["corrected"]["low"] > 0.7


def test_agreement_is_missing_when_people_gave_only_one_verdict(saved, label):
    run = saved(4)
    label(run, {"q0": True, "q1": True})
    found = calibrated(run)
    assert (found["balanced_accuracy"], found["kappa"], found["auc"]) == (None, None, None)
    assert "needs both a yes and a no" in ragmeter("calibrate", run).out


def test_with_everything_reviewed_the_corrected_rate_is_peoples(saved, label):
    run = saved(10)
    label(run, PEOPLE)
    found = calibrated(run)
    assert (found["corrected"], found["weight"]) == (found["human"], 0)


def test_cases_that_the_metric_did_not_score_are_left_out(saved, label):
    run = saved(30, references=lambda n: ["alpha"] if n >= 4 else [])
    label(run, PEOPLE)
    found = calibrated(run)
    assert (found["reviewed"], found["corrected"]["units"]) == (6, 26)


def test_picked_reviews_count_for_agreement_but_not_for_the_rates(saved, label):
    run = saved(30)
    label(run, PEOPLE)
    save_judgments(run, ("q20", 1), {"correct": False})
    found = calibrated(run)
    assert (found["reviewed"], found["human"]["units"]) == (11, 10)
    assert "1 review picked by hand" in ragmeter("calibrate", run).err


def test_reviews_that_were_passed_over_are_pointed_out(saved, label):
    run = saved(5)
    label(run, {"q0": True, "q1": None, "q2": False, "q3": None})
    assert "1 review passed over" in ragmeter("calibrate", run).err


def test_a_metric_can_be_unbounded_lower_is_better_and_have_its_own_criterion(saved, label):
    length = metric("length", range=None, direction="lower")(lambda _, reply: len(reply.answer))
    run = saved(30, [length, "exact_match"])
    label(run, {f"q{n}": n % 2 == 1 for n in range(10)}, "length", rubric={"length": "Short?"})
    found = ragmeter("calibrate", run, "--json").json
    length = found["metrics"]["length"]
    assert (length["threshold"], length["kappa"], length["weight"] > 0.6) == (4.5, 1, True)
    assert "--criteria correct" in found["not_calibrated"]["exact_match"]
    assert calibrated(run, "--against", "exact_match=length")["kappa"] == -1
    assert calibrated(run, "--threshold", "length=5", name="length")["kappa"] == 0


def test_reviews_of_another_run_count_where_the_answer_is_the_same(saved):
    first = saved(6)
    ragmeter("review", first, "--format", "csv")
    for number in range(6):
        save_judgments(first, (f"q{number}", 1), {"correct": number % 2 == 0})
    second = saved(5, answer=lambda _: "alpha")
    done = ragmeter("calibrate", second, "--reviews", first, "--json")
    assert done.json["metrics"]["exact_match"]["reviewed"] == 3
    assert '1 review left out, such as "q5": this run has no such case' in done.err
    assert "2 reviews left out" in done.err


@pytest.mark.parametrize(
    ("verdicts", "flags", "message"),
    [
        (None, [], "has no reviews"),
        ({"q0": None}, [], "has no judgments yet"),
        ({"q0": True, "q99": True}, [], 'id "q99", trial 1'),
        (PEOPLE, ["--against", "exact_match=nice"], '"nice" is not among the reviews\' criteria'),
        (PEOPLE, ["--threshold", "mrr=0.5"], '"mrr" is not among the run\'s metrics'),
        (PEOPLE, ["--threshold", "exact_match=nan"], "is not METRIC=NUMBER"),
        (PEOPLE, ["--reviews", "absent.json"], "absent.json: cannot be read"),
    ],
)
def test_bad_input_is_one_error(saved, label, verdicts, flags, message):
    run = saved(10)
    if verdicts:
        label(run, verdicts)
    done = ragmeter("calibrate", run, *flags)
    assert (done.code, message in done.err) == (2, True)
