import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support.command import ragmeter_process, write_jsonl

import ragmeter
from ragmeter.stats.intervals import beta_quantile, mean_interval

QUICK = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def rows_scoring(values, **fields):
    return [
        {"id": str(at), "question": "q", "references": ["1"], "answer": str(value)}
        | {name: column[at] for name, column in fields.items()}
        for at, value in enumerate(values)
    ]


def exact_match(rows, **options):
    return ragmeter.evaluate(rows, metrics=["exact_match"], **options).summary.metrics[
        "exact_match"
    ]


@QUICK
@given(st.floats(-1, 7), st.floats(-1, 7), st.sampled_from([0.025, 0.975]))
def test_beta_quantiles_equal_scipys(a, b, level):
    expected = stats.beta.ppf(level, 10**a, 10**b)
    assert beta_quantile(level, 10**a, 10**b) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(("hits", "cases"), [(5, 6), (0, 8), (8, 8), (1, 1), (291, 300)])
def test_the_default_interval_is_clopper_pearson_on_zeros_and_ones(hits, cases):
    metric = exact_match(rows_scoring([1] * hits + [0] * (cases - hits)))
    expected = stats.binomtest(hits, cases).proportion_ci()
    assert (metric.low, metric.high) == pytest.approx((expected.low, expected.high), abs=1e-9)


@QUICK
@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_an_interval_holds_its_mean_and_stays_in_range(values):
    low, high = mean_interval(values)
    assert 0 <= low <= np.mean(values) <= high <= 1


def test_the_bootstrap_is_an_option_and_agrees_with_scipys():
    values = [1] * 70 + [0] * 30
    metric = exact_match(rows_scoring(values), config={"interval": "bootstrap"}, seed=3)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    assert (metric.low, metric.high) == pytest.approx(tuple(theirs), abs=0.015)


def test_a_group_is_one_unit():
    metric = exact_match(rows_scoring([1, 1, 1, 0], group=["g", "g", "g", None]))
    assert (metric.mean, metric.scored, metric.units) == (0.5, 4, 2)
    assert metric.low == pytest.approx(exact_match(rows_scoring([1, 0])).low)


def test_trials_never_narrow_an_interval():
    cases = [{"question": name, "references": ["a"]} for name in "aab"[1:]]
    once, often = (ragmeter.evaluate(cases, str, metrics=["exact_match"], trials=n) for n in (1, 5))
    assert once.summary.metrics == often.summary.metrics
    assert (often.summary.cases, often.summary.outcomes["passed"]) == (2, 5)


def test_reports_slice_by_split_category_and_metadata():
    fields = {"category": "xxyy", "hop_depth": [1, 2, 2, None], "split": ["held_out", None] * 2}
    report = ragmeter.evaluate(rows_scoring([1, 0, 1, 1], **fields), metrics=["exact_match"])
    means = {
        field: {value: part["metrics"]["exact_match"]["mean"] for value, part in parts.items()}
        for field, parts in report.to_dict()["slices"].items()
    }
    assert means == {
        "split": {"development": 0.5, "held_out": 1.0},
        "category": {"x": 0.5, "y": 1.0},
        "hop_depth": {"1": 1.0, "2": 0.5},
    }


def test_percentiles_that_the_sample_cannot_support_are_marked():
    rows = rows_scoring([1] * 21, latency_ms=list(range(0, 210, 10)))
    latency = ragmeter.evaluate(rows, metrics=["exact_match"]).to_dict()["latency_ms"]
    assert latency == {
        "mean": 100,
        "p50": 100,
        "p95": 190,
        "p99": 198,
        "count": 21,
        "unsupported": ["p99"],
    }


def test_missing_token_counts_stay_null_and_are_never_priced_as_zero():
    config = {"target": {"kind": "python", "callable": "a:b", "prices": {"input": 2, "output": 10}}}
    usage = [{"input_tokens": 1000, "output_tokens": 100}, None]
    some = ragmeter.evaluate(
        rows_scoring([1, 1], usage=usage), metrics=["exact_match"], config=config
    )
    none = ragmeter.evaluate(rows_scoring([1]), metrics=["exact_match"], config=config)
    assert some.to_dict()["usage"] == {
        "input_tokens": 1000,
        "output_tokens": 100,
        "reasoning_tokens": None,
    }
    assert some.to_dict()["cost"] == {"total": 0.003, "per_case": 0.003, "priced": 1}
    assert set(none.to_dict()["usage"].values()) == {None}
    assert none.summary.cost.total is None


def test_two_processes_give_the_same_scores_and_intervals(tmp_path):
    answers = [" ".join("abcdefg"[: at % 7 + 1]) for at in range(40)]
    rows = [
        {"question": f"q{at}", "references": ["b c d"], "answer": answer, "group": f"g{at % 9}"}
        for at, answer in enumerate(answers)
    ]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    config = 'seed = 7\nreproducible = true\ninterval = "bootstrap"\nmetrics = ["token_f1"]'
    (tmp_path / "ragmeter.toml").write_text(config)
    reports = [
        ragmeter_process(
            "score", "rows.jsonl", "--json", cwd=tmp_path, env={"PYTHONHASHSEED": seed}
        ).json
        for seed in "12"
    ]
    first, second = (json.dumps({**report, "run": None}) for report in reports)
    assert first == second
