"""A reviewer's responses as the review page shows them, served or as one file to send away."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from ragmeter.records.run import Run
from ragmeter.reports.html.shell import file_page
from ragmeter.review.document import REVIEW_FORMAT, Review, ReviewSet


def own_view(review: Review, reviewer: str) -> dict[str, Any]:
    """Return what one reviewer has said, and nothing of the others, who would sway them."""
    own = review.by_reviewer.get(reviewer)
    return {
        "id": review.id,
        "trial": review.trial,
        "picked": review.picked,
        "mine": own is not None,
        "judgments": {name: own and own.judgments.get(name) for name in review.judgments},
        "note": own.note if own else "",
    }


def settling_view(review: Review) -> dict[str, Any]:
    """Return the questions that reviewers differ on, with what each said and what was settled."""
    settled = {name: each.judgment for name, each in review.settled_judgments.items()}
    contested = [name for name in review.judgments if name in settled or name in review.disputed]
    return {
        "id": review.id,
        "trial": review.trial,
        "picked": review.picked,
        "mine": bool(contested),
        "judgments": {name: settled.get(name) for name in contested},
        "opinions": list(review.by_reviewer.items()),
    }


def review_page(
    run: Run, saved: ReviewSet, reviewer: str, reviews: Sequence[Review]
) -> Iterator[bytes]:
    """Yield a file in which to review these responses. It holds no automatic score."""
    wanted = {review.key for review in reviews}
    details = [
        {"id": case.id, "trial": record.trial, "case": replace(case, metadata={}), "record": record}
        for case, record, _ in run.trials()
        if (case.id, record.trial) in wanted
    ]
    document = {
        "title": run.info.name or (run.path.resolve().name if run.path else "Review"),
        "created": run.info.created,
        "format": REVIEW_FORMAT,
        "reviewer": reviewer,
        "rubric": saved.rubric,
        "reviews": [own_view(review, reviewer) for review in reviews],
        "details": details,
    }
    return file_page(document, "Reviewing needs scripts.", entry="review_file.js")
