"""Measure `correctness` and `context_precision` against people's labels, beside plain baselines.

    python benchmarks/correctness_accuracy.py DATA [--rows N]

DATA holds correct/evouna-nq.jsonl, whose rows carry a `human` verdict, and xquad/. The shipped
weights were fitted on it; scripts/checker/fit_agreement.py gives the figures for rows left out.
"""

import argparse
import json
import random
from pathlib import Path

import numpy as np

import ragmeter
from ragmeter.text.tokens import answer_tokens


def scores(rows: list[dict], metrics: list[str]) -> dict[str, np.ndarray]:
    """Return each metric's scores, with NaN for a null. The labels never reach the metrics."""
    unlabelled = [{key: row[key] for key in row if key != "human"} for row in rows]
    results = ragmeter.evaluate(unlabelled, metrics=metrics).to_dict()["results"]
    return {name: np.array([each["scores"][name] for each in results], float) for name in metrics}


def accuracy(values: np.ndarray, labels: np.ndarray, bar: float = 0.5) -> str:
    """Balanced accuracy. A null is wrong."""
    return f"{((values[labels] >= bar).mean() + (values[~labels] < bar).mean()) / 2:.3f}"


def share(words: list[str] | tuple[str, ...], known: set[str]) -> float:
    return sum(word in known for word in words) / len(words) if words else 1.0


def show_correct(rows: list[dict]) -> None:
    labels = np.array([row["human"] for row in rows])
    found = scores(rows, ["correctness", "answer_match", "exact_match"])
    shares = (
        [
            share(answer_tokens(each), set(answer_tokens(row["answer"])))
            for each in row["references"]
        ]
        for row in rows
    )
    found["word overlap"] = np.array([max(each) > 0.5 for each in shares], float)
    systems = np.array([row.get("system", "") for row in rows])
    parts = {"all": systems == systems} | {name: systems == name for name in np.unique(systems)}
    for name, part in parts.items():
        cells = (f"{key} {accuracy(values[part], labels[part])}" for key, values in found.items())
        print(f"{name:10} {'  '.join(cells)}")


def show_relevance(cases: list[dict], corpus: list[dict]) -> None:
    """Set each question's own paragraph against another one from the same article."""
    texts = {paragraph["id"]: paragraph["text"] for paragraph in corpus}
    rng, rows = random.Random(7), []
    for case in cases:
        [own] = case["relevant_sources"]
        other = rng.choice(
            [key for key in texts if key != own and key.startswith(case["category"])]
        )
        rows += [{"question": case["question"], "contexts": [texts[key]]} for key in (own, other)]
    found = scores(rows, ["context_precision"])["context_precision"]
    print(f"relevance  own paragraph {found[::2].mean():.3f}  another {found[1::2].mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=150, help="sampled from each set; 0 for all")
    options = parser.parse_args()

    def read(path: Path) -> list[dict]:
        rows = [json.loads(line) for line in path.read_bytes().splitlines()]
        return random.Random(7).sample(rows, min(options.rows or len(rows), len(rows)))

    show_correct(read(options.data / "correct/evouna-nq.jsonl"))
    if (xquad := options.data / "xquad").is_dir():
        corpus = [json.loads(line) for line in (xquad / "corpus.jsonl").read_bytes().splitlines()]
        show_relevance(read(xquad / "cases.jsonl"), corpus)


if __name__ == "__main__":
    main()
