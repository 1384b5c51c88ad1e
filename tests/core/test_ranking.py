import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from support.command import ragmeter as command

import ragmeter


def scores(metrics, contexts, **labels):
    row = {"question": "q", "contexts": contexts, **labels}
    return ragmeter.evaluate([row], metrics=list(metrics)).to_dict()["results"][0]["scores"]


def ids(*names):
    return [{"id": name, "text": "some text"} for name in names]


@pytest.mark.parametrize(
    ("relevant", "retrieved", "expected"),
    [
        (["a"], "axy", {"ndcg@3": 1, "precision@5": 0.2}),
        (["a", "b", "c"], "a", {"ndcg@3": 0.4693}),
        (["a", "b", "c", "d"], "xa", {"map": 0.125, "mrr": 0.5, "mrr@1": 0, "map@1": 0}),
        (["a", "b"], "aa", {"recall@2": 0.5, "map": 0.5, "ndcg@2": 0.6131, "precision@2": 0.5}),
        (["a"], "", dict.fromkeys(["hit@1", "precision@1", "recall@1", "mrr", "map", "ndcg@1"], 0)),
        ([7], "7", {"hit@1": 1}),
        (["007"], "7", {"hit@1": 0}),
        ({"a": 0, "b": -1, "c": 2}, "abc", {"hit@2": 0, "mrr": 0.3333}),
    ],
)
def test_ranking_traps(relevant, retrieved, expected):
    assert scores(expected, ids(*retrieved), relevant=relevant) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize("relevant", [[], {"x": 0}])
def test_a_case_with_nothing_relevant_is_not_applicable(relevant):
    assert scores(["hit@1", "map"], ids("x"), relevant=relevant) == {"hit@1": None, "map": None}


def test_sources_are_ranked_without_their_repeats():
    contexts = [{"id": str(at), "source": source, "text": "t"} for at, source in enumerate("aaab")]
    expected = {"source_hit@1": 0, "source_hit@2": 1, "source_mrr": 0.5, "source_precision@2": 0.5}
    assert scores(expected, contexts, relevant_sources=["b"]) == expected


def test_evidence_counts_phrases_for_recall_and_first_holders_for_the_rest():
    contexts = ["nothing", "Red apples and green pears.", "red apples again", "blue plums"]
    evidence = ["red apples", "green pears", "blue plums", "black figs"]
    expected = {"recall@2": 0.5, "recall@4": 0.75, "precision@4": 0.5, "mrr": 0.5, "map": 1 / 3}
    assert scores(expected, contexts, evidence=evidence) == pytest.approx(expected)


def test_chunk_ids_win_over_evidence():
    assert scores(["hit@1"], ids("x"), relevant=["a"], evidence=["some text"]) == {"hit@1": 0}


def test_a_gold_passage_matches_a_chunk_that_was_cut_differently():
    passage = "The agent pauses on low battery. It resumes when the laptop is plugged in again."
    contexts = ["The agent is small and it is quick.", "It resumes when the laptop is plugged in."]
    assert scores(["mrr"], contexts, reference_contexts=[passage]) == {"mrr": 0.5}


def test_id_labels_against_contexts_without_ids_are_null_with_a_warning():
    row = {"question": "q", "relevant": ["a"], "contexts": ["plain text"]}
    report = ragmeter.evaluate([row], metrics=["hit@1"]).to_dict()
    assert report["metrics"]["hit@1"]["mean"] is None
    assert "the contexts have no id" in report["warnings"][0]


def test_ids_that_never_meet_a_label_are_reported_with_an_example_of_each():
    rows = [
        {"question": f"q{n}", "relevant": [f"doc-{n}"], "contexts": ids(f"{n}f3")} for n in (1, 2)
    ]
    (warning,) = ragmeter.evaluate(rows, metrics=["hit@1"]).summary.warnings
    assert 'different kinds: a label is "doc-1" and a retrieved id is "1f3"' in warning


@pytest.mark.parametrize(("relevant", "said"), [(["a"], True), (["a", "b"], False)])
def test_the_report_says_when_two_metrics_are_the_same_event(relevant, said):
    row = {"question": "q", "relevant": relevant, "contexts": ids("a", "b")}
    notes = ragmeter.evaluate([row], metrics=["hit@2", "recall@2"]).summary.notes
    assert any("recall@2 and hit@2 are the same event" in note for note in notes) is said


def test_trec_ties_break_by_descending_id_and_a_missing_query_scores_zero(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 a 1\n")
    (tmp_path / "run").write_text("1 Q0 a 1 5.0 t\n1 Q0 b 2 5.0 t\n")
    flags = ["--qrels", "qrels", "--trec-run", "run", "--metrics", "mrr", "--json"]
    done = command("score", *flags, cwd=tmp_path)
    assert [result["scores"]["mrr"] for result in done.json["results"]] == [0.5, 0.0]
    assert "warning" in done.err


TREC_NAMES = {
    "hit@5": "success_5",
    "precision@5": "P_5",
    "recall@5": "recall_5",
    "mrr": "recip_rank",
    "map": "map",
    "map@5": "map_cut_5",
    "ndcg@5": "ndcg_cut_5",
    "ndcg@10": "ndcg_cut_10",
}
DOCUMENT = st.sampled_from([f"d{number}" for number in range(15)])


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    grades=st.dictionaries(DOCUMENT, st.integers(0, 4), min_size=1).filter(
        lambda g: any(g.values())
    ),
    ranking=st.lists(DOCUMENT, min_size=1, unique=True),
)
def test_every_ranking_metric_equals_pytrec_eval(grades, ranking):
    evaluator = pytrec_eval.RelevanceEvaluator({"q": grades}, set(TREC_NAMES.values()))
    theirs = evaluator.evaluate({"q": {name: -float(at) for at, name in enumerate(ranking)}})["q"]
    expected = {ours: theirs[name] for ours, name in TREC_NAMES.items()}
    assert scores(expected, ids(*ranking), relevant=grades) == pytest.approx(expected, abs=1e-9)
