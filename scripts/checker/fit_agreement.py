"""Fit the weights of `correctness` to people's labels, and measure them on rows left out.

    python scripts/checker/fit_agreement.py DATA [--model NAME] [--rows N] [--write] [--long]

DATA holds correct/evouna-nq.jsonl: rows of a case, a response and a `human` verdict.
With --write, the weights fitted on everything go into the package. With --long, those for long
answers are fitted to rag/clapnq.jsonl and printed. Needs scipy.
"""

import argparse
import json
import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import yaml
from scipy.optimize import minimize
from scipy.special import expit

from ragmeter.config.root import Config
from ragmeter.config.sections import ModelsConfig
from ragmeter.local.agreement import Attempt, agreement_signals, fact_signals
from ragmeter.local.encoders import Embedder, Entailment, load_embedder, load_entailment
from ragmeter.local.terms import terms
from ragmeter.text.claims import prose
from ragmeter.text.refusal import is_refusal
from ragmeter.text.sentences import sentences

EXAMPLES = Path(__file__).with_name("data") / "examples.yaml"
WEIGHTS = Path(__file__).parents[2] / "src/ragmeter/local/agreement.json"
EXAMPLES_SHARE = 0.15  # of the loss; no person labelled them, so they only nudge
PENALTY = 5e-4
FOLDS = 5


@dataclass
class Rows:
    """Labelled answers. Each owns a run of `signals` rows: its claims, or its references."""

    rows: list[dict]
    names: list[str]
    signals: np.ndarray
    starts: np.ndarray
    combine: np.ufunc

    @classmethod
    def of(cls, rows: list[dict], signals: list[list[dict]], combine: np.ufunc) -> "Rows":
        table = np.array([[1.0, *each.values()] for answer in signals for each in answer])
        starts = np.cumsum([0, *map(len, signals)])[:-1]
        return cls(rows, ["bias", *signals[0][0]], table, starts, combine)

    def column(self, name: str) -> np.ndarray:
        return np.array([row[name] for row in self.rows])

    def logits(self, weights: np.ndarray) -> np.ndarray:
        return self.combine.reduceat(self.signals @ weights, self.starts)

    def folds(self) -> np.ndarray:
        """Answers to one question, or about one context, stay in one fold."""
        keys = (row.get("group") or str(row.get("contexts")) for row in self.rows)
        return np.array([zlib.crc32(key.encode()) % FOLDS for key in keys])


def balanced(labels: np.ndarray, chosen: np.ndarray | bool = True) -> np.ndarray:
    """Weigh the chosen rows so that each class sums to one half."""
    yes, no = labels & chosen, ~labels & chosen
    return (yes / max(yes.sum(), 1) + no / max(no.sum(), 1)) / 2


def fit(parts: list[tuple[Rows, np.ndarray | bool]], examples: Rows | None = None) -> np.ndarray:
    """Minimise the log loss over the chosen rows of each part, with the parts weighted equally."""
    shares = [1 / len(parts)] * len(parts)
    if examples is not None:
        shares = [share * (1 - EXAMPLES_SHARE) for share in shares] + [EXAMPLES_SHARE]
        parts = [*parts, (examples, True)]
    losses = [
        (rows, np.where(labels := rows.column("human"), -1, 1), share * balanced(labels, chosen))
        for (rows, chosen), share in zip(parts, shares, strict=True)
    ]

    def loss(weights: np.ndarray) -> float:
        errors = (w @ np.logaddexp(0, sign * rows.logits(weights)) for rows, sign, w in losses)
        return sum(errors) + PENALTY * weights[1:] @ weights[1:]

    return minimize(loss, np.full(len(parts[0][0].names), 0.1), method="L-BFGS-B").x


def measure(chances: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> str:
    """Give balanced accuracy, and calibration error over ten bins. A null, NaN here, is wrong."""
    accuracy = weights @ np.where(labels, chances >= 0.5, chances < 0.5)
    scored = ~np.isnan(chances)
    bins = np.minimum(chances[scored] * 10, 9).astype(int)
    error = np.abs(np.bincount(bins, (weights * (chances - labels))[scored])).sum()
    return f"accuracy {accuracy:.3f}  calibration error {error:.3f}"


def report(title: str, results: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    print(title)
    for name, (chances, labels) in results.items():
        print(f"  {name:10} {measure(chances, labels, balanced(labels))}")
    chances, labels = (np.concatenate(part) for part in zip(*results.values(), strict=True))
    weights = np.concatenate([balanced(each) for _, each in results.values()]) / len(results)
    print(f"  {'together':10} {measure(chances, labels, weights)}")


def refusals(rows: Rows) -> np.ndarray:
    return np.array([is_refusal(row["answer"]) for row in rows.rows])


def fit_agreement(rows: Rows, examples: Rows) -> np.ndarray:
    systems, folds, labels = rows.column("system"), rows.folds(), rows.column("human")
    chances = np.zeros(len(labels))
    for system in set(systems):
        for fold in range(FOLDS):
            weights = fit([(rows, (systems != system) & (folds != fold))], examples)
            left_out = (systems == system) & (folds == fold) & ~refusals(rows)
            chances[left_out] = expit(rows.logits(weights))[left_out]
    results = {
        name: (chances[systems == name], labels[systems == name]) for name in np.unique(systems)
    }
    report("correctness, each system and question left out", results)
    print(f"  {'all rows':10} {measure(chances, labels, balanced(labels))}")
    return fit([(rows, True)], examples)


def agreement_rows(rows: list[dict], entailment: Entailment) -> Rows:
    attempts = [Attempt(row["question"], prose(row["answer"]), row["references"]) for row in rows]
    signals = [[s for _, s in each] for each in agreement_signals(attempts, entailment)]
    return Rows.of(rows, signals, np.maximum)


def long_answers(data: Path) -> Iterator[dict]:
    """Yield the answers that CLAPNQ's raters found faithful and relevant, as right ones.

    The wrong ones are made by rule: another question's answer, and the sentences of the passage
    that have least in common with the reference.
    """
    rows = [
        row
        for row in read(data / "rag/clapnq.jsonl")
        if row["answerability"] == "ANSWERABLE" and row["system"] != "target"
        if row["human"] and median(row["relevance"]) >= 3 and not is_refusal(row["answer"])
    ]
    yield from rows
    by_question = list({row["group"]: row for row in rows}.values())
    for row, other in zip(by_question, [*by_question[1:], by_question[0]], strict=True):
        yield {**row, "answer": other["answer"], "human": False}
        words = set(terms(row["references"][0])) - set(terms(row["question"]))
        aside = [
            sentence
            for sentence in sentences(row["contexts"][0])
            if len(own := set(terms(sentence))) > 5 and len(own & words) < 0.35 * len(own)
        ]
        if aside:
            yield {**row, "answer": " ".join(aside[:3]), "human": False}


def fact_rows(rows: list[dict], embedder: Embedder) -> Rows:
    attempts = [(Attempt(row["question"], row["answer"], ()), row["references"][0]) for row in rows]
    return Rows.of(rows, [[fact_signals(*each, embedder)[0]] for each in attempts], np.maximum)


def fit_facts(data: Path, embedder: Embedder) -> dict[str, float]:
    written = example_rows("correct", "right", "wrong")
    examples = [row for row in written if len(sentences(row["references"][0])) > 1]
    rows = fact_rows(list(long_answers(data)), embedder)
    return fit_by_folds("each question left out", rows, fact_rows(examples, embedder))


def fit_by_folds(title: str, rows: Rows, examples: Rows | None = None) -> dict[str, float]:
    """Report accuracy with each fold left out in turn, and return the weights fitted on all."""
    folds, labels = rows.folds(), rows.column("human")
    chances = np.zeros(len(labels))
    for fold in range(FOLDS):
        weights = fit([(rows, folds != fold)], examples)
        chances[folds == fold] = expit(rows.logits(weights))[folds == fold]
    print(f"{title}, {len(labels)} rows: {measure(chances, labels, balanced(labels))}")
    return dict(zip(rows.names, fit([(rows, True)], examples).round(3).tolist(), strict=True))


def example_rows(kind: str, good: str, bad: str) -> Iterator[dict]:
    for group in yaml.safe_load(EXAMPLES.read_bytes())[kind]:
        for key in (good, bad):
            yield from ({**group, "answer": answer, "human": key == good} for answer in group[key])


def read(path: Path, most: int | None = None) -> list[dict]:
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    return random.Random(7).sample(rows, most) if most and most < len(rows) else rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default=ModelsConfig().entailment)
    parser.add_argument("--rows", type=int, help="use a sample of each file")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--long", action="store_true", help="fit the weights for long answers")
    options = parser.parse_args()
    config = Config(models=ModelsConfig(entailment=options.model))
    if options.long:
        print(json.dumps(fit_facts(options.data, load_embedder(config))))
        return
    entailment = load_entailment(config)
    rows = read(options.data / "correct/evouna-nq.jsonl", options.rows)
    examples = agreement_rows(list(example_rows("correct", "right", "wrong")), entailment)
    fitted = fit_agreement(agreement_rows(rows, entailment), examples)
    weights = dict(zip(examples.names, fitted.round(3), strict=True))
    print(json.dumps(weights))
    if options.write:
        known = json.loads(WEIGHTS.read_bytes())
        known[options.model] = {"digest": entailment.digest, "weights": weights}
        WEIGHTS.write_text(json.dumps(known, indent=2) + "\n")


if __name__ == "__main__":
    main()
