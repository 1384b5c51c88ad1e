"""One small run of each kind that a headline must get right."""

import ragmeter

GOOD, OTHER = {"id": "good", "text": "It is right."}, {"id": "other", "text": "Nothing."}
# A right answer, a wrong one, a retrieval miss, an error, and a retriever's hit and miss.
REPLIES = {
    "+": {"answer": "right", "contexts": [GOOD]},
    "-": {"answer": "wrong", "contexts": [GOOD]},
    "m": {"answer": "wrong", "contexts": [OTHER]},
    "e": {"error": "HTTP 500"},
    "h": {"contexts": [GOOD], "references": []},
    "x": {"contexts": [OTHER], "references": []},
}


def run_of(pattern, metrics=("answer_match",), fields=None, **keywords):
    labels = {"references": ["right"], "relevant": ["good"]}
    rows = [
        {"id": f"q{at}", "question": f"Question {at}?", **labels, **REPLIES[mark], **(fields or {})}
        for at, mark in enumerate(pattern)
    ]
    return ragmeter.evaluate(rows, metrics=list(metrics), **keywords)


def change(folder, before, after, metrics=("answer_match",)):
    run_of(before, metrics, out=folder / "before")
    return run_of(after, metrics, out=folder / "after", baseline=folder / "before")


def with_trials(_):
    cases = [{"question": word, "references": ["yes"]} for word in ("yes", "yes yes", "no")]
    return ragmeter.evaluate(cases, str, metrics=["answer_match"], trials=3)


KINDS = {
    "no gate": lambda _: run_of("++++++-mm"),
    "worse": lambda at: change(at, "-" * 30 + "+" * 50, "-" * 30 + "m" * 20 + "+" * 30),
    "better": lambda at: change(at, "-" * 30 + "+" * 10, "+" * 38 + "--"),
    "unchanged": lambda at: change(at, "+" * 20, "+" * 20),
    "too few": lambda at: change(at, "+++", "mmm"),
    "maybe worse": lambda at: change(at, "+" * 20, "+" * 18 + "mm"),
    "interval holds 0": lambda at: change(at, "+" * 60, "+" * 55 + "m" * 5),
    "ceiling": lambda _: run_of(
        "+" * 30, fields={"latency_ms": 900}, config={"gate": {"max": {"latency_mean_ms": 500}}}
    ),
    "critical": lambda _: run_of("m+", fields={"critical": True}, config={"gate": {"alpha": 0.05}}),
    "retriever": lambda _: run_of("hhhx", ["hit@5"]),
    "retriever worse": lambda at: change(at, "h" * 20, "x" * 18 + "hh", ["hit@5"]),
    "nothing checked": lambda _: ragmeter.evaluate(
        [{"question": "Why?", "answer": "Because."}], metrics=["pass_rate"]
    ),
    "errors": lambda _: run_of("+ee"),
    "trials": with_trials,
}
