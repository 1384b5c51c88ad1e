"""What the reranker, the context budget and compression each gain and cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import nan
from statistics import fmean

import numpy as np

from ragmeter.levels.ablations.measures import (
    Rankings,
    Row,
    characters,
    differences,
    estimate,
    recall,
    scores,
)
from ragmeter.pipeline.evidence import Hit, Question, adaptive_count, compress
from ragmeter.pipeline.retrieval import Index
from ragmeter.records.case import Case
from ragmeter.records.summary import Table
from ragmeter.stats.units import Floats
from ragmeter.text.safe import counted
from ragmeter.text.tokens import has_phrase

RERANKER = "Ablation: fusion and the reranker"
BUDGET = "Ablation: context budget"
COMPRESSION = "Ablation: compression"


@dataclass(frozen=True)
class Arm:
    """One way of retrieving, run on every case."""

    index: Index
    questions: list[Question]
    rankings: list[list[Hit]]
    mean_ms: float

    def adaptive(self) -> list[list[Hit]]:
        pairs = zip(self.questions, self.rankings, strict=True)
        return [hits[: adaptive_count(q, hits, len(self.index.chunks))] for q, hits in pairs]


def reranker_table(cases: Sequence[Case], arms: Mapping[str, Arm], k: int) -> Table:
    """The first arm is the baseline."""
    names = dict.fromkeys(["source_hit@1", f"source_hit@{k}", "source_mrr", "hit@1", "mrr"])
    columns = {name: [scores(name, cases, a.rankings) for a in arms.values()] for name in names}
    columns = {name: found for name, found in columns.items() if not np.isnan(found).all()}
    leading = next(iter(columns))
    changes = differences(cases, columns[leading])
    rows = []
    for at, (name, arm) in enumerate(arms.items()):
        cells = {metric: estimate(cases, found[at]) for metric, found in columns.items()}
        first = {"retrieval": name, leading: cells.pop(leading), **changes[at]}
        rows.append({**first, **cells, "mean ms": arm.mean_ms})
    fusion, reranked = columns[leading][-2:]
    verdict = differences(cases, [fusion, reranked])[1]["verdict"]
    gain = "cannot be told from" if verdict == "inconclusive" else f"is {verdict} than"
    note = (
        f"{counted(len(cases), 'case')}. Differences are paired, in {leading}, from "
        f"{rows[0]['retrieval']}. The reranker {gain} fusion alone."
    )
    return Table(RERANKER, rows, note)


def budget_table(cases: Sequence[Case], arm: Arm, k: int) -> Table:
    budgets = {
        f"full (top {k})": arm.rankings,
        "fixed 3": [hits[:3] for hits in arm.rankings],
        "adaptive": arm.adaptive(),
    }
    kept = [recall(cases, shown) for shown in budgets.values()]
    rows = [
        {
            "budget": name,
            "source kept": estimate(cases, found),
            **change,
            "chunks": round(fmean(map(len, shown)), 2),
            **_size(cases, arm.rankings, shown),
        }
        for (name, shown), found, change in zip(
            budgets.items(), kept, differences(cases, kept), strict=True
        )
    ]
    note = "Source kept is the share of a case's labelled sources, or else chunks, in its context."
    return Table(BUDGET, rows, f"{counted(len(cases), 'case')}. {note}")


def compression_table(cases: Sequence[Case], arm: Arm, k: int, share: float) -> Table:
    rows = []
    for name, whole in ((f"full (top {k})", arm.rankings), ("adaptive", arm.adaptive())):
        short = [compress(q, hits, share) for q, hits in zip(arm.questions, whole, strict=True)]
        kept = np.array(list(map(_evidence_kept, cases, whole, short)))
        rows.append(
            {
                "budget": name,
                "had the answer": int((~np.isnan(kept)).sum()),
                "answer kept": estimate(cases, kept),
                "characters before": round(characters(whole).mean()),
                **_size(cases, whole, short),
            }
        )
    note = (
        "A context has the answer when it holds a reference or, failing that, a phrase of "
        "evidence. Kept means that the same is still there after compression."
    )
    return Table(COMPRESSION, rows, f"{counted(len(cases), 'case')}. {note}")


def _size(cases: Sequence[Case], before: Rankings, after: Rankings) -> Row:
    whole, rest = characters(before), characters(after)
    saved: Floats = (1 - rest / np.where(whole > 0, whole, nan)).clip(0, 1)
    return {
        "characters": round(rest.mean()),
        "saved": None if before is after else estimate(cases, saved),
    }


def _evidence_kept(case: Case, whole: Sequence[Hit], short: Sequence[Hit]) -> float:
    def held(phrases: list[str], hits: Sequence[Hit]) -> set[str]:
        return {p for p in phrases if any(has_phrase(hit.chunk.text, p) for hit in hits)}

    if held(case.references, whole):
        return float(bool(held(case.references, short)))
    if evidence := held(case.evidence, whole):
        return float(evidence <= held(case.evidence, short))
    return nan
