"""For a question about a whole corpus: how many of its sources did the system draw on?"""

from ragmeter.metrics.base import Metric, each
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.score import Score

OVERVIEW = "overview"


def _source_coverage(case: Case, response: Response) -> Score:
    wanted = {source for source, grade in case.relevant_sources.items() if grade > 0}
    if case.category != OVERVIEW or not wanted:
        return Score(None, "not an overview case")
    seen = {context.source or context.id for context in response.contexts or ()}
    missing = sorted(wanted - seen - set(response.source_ids or ()))
    covered = len(wanted) - len(missing)
    reason = f"covers {covered} of {len(wanted)} sources"
    return Score(covered / len(wanted), reason, {"missing": missing})


METRICS = [
    Metric(
        "source_coverage",
        each(_source_coverage),
        meaning="Share of an overview case's sources that are among the contexts or are cited.",
        advice="Route broad questions to a strategy that takes one passage from each source, "
        "such as the built-in planner's overview, or raise k for them.",
        needs=("case.relevant_sources", "response.contexts|response.source_ids"),
        stage="retrieval",
    )
]
