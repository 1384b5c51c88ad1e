"""Retrieval metrics from labels, by chunk and by source.

The ranking metrics equal those of trec_eval 10 with `-c`.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf, log2
from typing import NamedTuple

from ragmeter.metrics.base import Floor, Metric, Sample, ScoringContext, Value, shared
from ragmeter.metrics.declare import metric, metric_of
from ragmeter.metrics.relevance import Judged, Unjudged, judge_chunks, judge_sources
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.score import Score

_NAME = re.compile(r"(source_)?(hit|precision|recall|mrr|map|ndcg)(?:@([1-9][0-9]{0,8}))?")
_MORE_RECALL = "Raise k, or try hybrid retrieval, another chunk size or query rewriting."
_BETTER_ORDER = "The right passages rank low: add a reranker or tune the fusion."


def _hit(judged: Judged, k: float) -> float:
    return float(bool(judged.hits) and judged.hits[0][0] <= k)


def _precision(judged: Judged, k: float) -> float:
    return sum(rank <= k for rank, _ in judged.hits) / k


def _recall(judged: Judged, k: float) -> float:
    return bisect_right(judged.found, k) / judged.wanted


def _reciprocal_rank(judged: Judged, k: float) -> float:
    return 1 / judged.hits[0][0] if _hit(judged, k) else 0.0


def _average_precision(judged: Judged, k: float) -> float:
    precisions = (seen / rank for seen, (rank, _) in enumerate(judged.hits, 1) if rank <= k)
    return sum(precisions) / len(judged.ideal)


def _ndcg(judged: Judged, k: float) -> float:
    """Järvelin and Kekäläinen (2002), with the grade itself as the gain."""
    if not _hit(judged, k):
        return 0.0
    return min(_discounted(judged.hits, k) / _discounted(enumerate(judged.ideal, 1), k), 1.0)


def _discounted(ranked: Iterable[tuple[int, float]], k: float) -> float:
    return sum([grade / log2(rank + 1) for rank, grade in ranked if rank <= k])


class _Measure(NamedTuple):
    """A formula for any cutoff. `floor` is by source; by chunk, it ranks one lower."""

    compute: Callable[[Judged, float], float]
    meaning: str
    advice: str
    needs_k: bool = True
    criterion: str | None = None
    floor: Floor | None = None


_MEASURES = {
    "hit": _Measure(
        _hit, "1 when a relevant {item} is {where}.", _MORE_RECALL, floor=Floor("retrieval", 0.8)
    ),
    "precision": _Measure(
        _precision,
        "Relevant {item}s {where}, divided by {k} even when fewer came back.",
        "Lower k, add a reranker or set a score threshold.",
        criterion="focused",
    ),
    "recall": _Measure(
        _recall,
        "Share of the relevant {item}s that are {where}.",
        _MORE_RECALL,
        floor=Floor("retrieval", 0.8, rank=3),
    ),
    "mrr": _Measure(
        _reciprocal_rank,
        "1 / rank of the first relevant {item} {where}.",
        _BETTER_ORDER,
        needs_k=False,
        floor=Floor("retrieval", 0.7),
    ),
    "map": _Measure(
        _average_precision,
        "Precision at each relevant {item} {where}, averaged over all the relevant ones.",
        _BETTER_ORDER,
        needs_k=False,
    ),
    "ndcg": _Measure(
        _ndcg,
        "Grades of the {item}s {where}, discounted by rank, as a share of the best order's.",
        _BETTER_ORDER,
    ),
}
_DEFAULTS = ("hit@1", "hit@5", "recall@5", "mrr", "ndcg@5")


def find(name: str) -> Metric | None:
    """Return the metric for a name such as `source_ndcg@10`."""
    parsed = _NAME.fullmatch(name)
    if parsed is None or (parsed[3] is None and _MEASURES[parsed[2]].needs_k):
        return None
    return _metric(name, bool(parsed[1]), _MEASURES[parsed[2]], parsed[3])


def _metric(name: str, by_source: bool, measure: _Measure, cutoff: str | None) -> Metric:
    judge = judge_sources if by_source else judge_chunks
    k = int(cutoff) if cutoff and cutoff.isdigit() else inf
    labels = "case.relevant_sources" if by_source else "case.relevant|case.evidence"
    where = f"among the first {cutoff}" if cutoff else "in the ranking"
    floor = measure.floor
    if floor and not by_source:
        floor = floor._replace(rank=floor.rank + 1)

    @metric(
        name,
        meaning=measure.meaning.format(
            item="source" if by_source else "chunk", where=where, k=cutoff
        ),
        needs=(labels, "response.contexts|response.retrieved"),
        stage="retrieval",
        criterion=measure.criterion,
        advice=measure.advice,
        default=name.removeprefix("source_") in _DEFAULTS,
        takes_samples=True,
        floor=floor,
    )
    def score(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
        def judge_all(new: list[Sample]) -> Iterator[Judged | Unjudged]:
            for sample in new:
                judged = judge(sample.case, sample.response.ranking or [])
                if isinstance(judged, Unjudged) and judged.mismatch:
                    scoring.findings.warn(f"Retrieval was not scored where {judged.reason}.")
                yield judged

        for judged in shared(samples, judge.__name__, judge_all):
            if isinstance(judged, Unjudged):
                yield Score(None, judged.reason)
            else:
                yield measure.compute(judged, k)

    return metric_of(score)


METRICS = [found for kind in ("", "source_") for name in _DEFAULTS if (found := find(kind + name))]

# How the reference lists this family: `k` stands for any cutoff.
PATTERNS = [
    _metric(f"{kind}{name}{'@k' if cutoff else ''}", bool(kind), measure, cutoff)
    for kind in ("", "source_")
    for name, measure in _MEASURES.items()
    for cutoff in (["k"] if measure.needs_k else [None, "k"])
]


@metric(
    "source_coverage",
    version=2,
    needs=("case.relevant_sources", "response.contexts|response.source_ids"),
    stage="retrieval",
    check=0.5,
    always_checked=True,
    offered=lambda _config, present: present.has_overview,
    advice="Route broad questions to a strategy that takes one passage from each source, "
    "such as the built-in planner's overview, or raise k for them.",
    floor=Floor("overview", 0.5),
)
def source_coverage(case: Case, response: Response) -> Score:
    """Share of an overview case's sources that are among the contexts or are cited."""
    wanted = {source for source, grade in case.relevant_sources.items() if grade > 0}
    if not case.is_overview or not wanted:
        return Score(None, "not an overview case")
    seen = {context.source or context.id for context in response.contexts or ()}
    missing = sorted(wanted - seen - set(response.source_ids or ()))
    covered = len(wanted) - len(missing)
    reason = f"covers {covered} of {len(wanted)} sources"
    return Score(covered / len(wanted), reason, {"missing": missing})
