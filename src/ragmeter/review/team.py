"""Several reviewers on one run: who gets which response, and where they agree and differ."""

from itertools import combinations

import numpy as np
from msgspec import Struct

from ragmeter.review.document import UNNAMED, Judgment, Review, ReviewSet
from ragmeter.stats.agreement import kappa, unit_tables


class PairAgreement(Struct, frozen=True):
    """Two reviewers on the `shared` responses to which both said yes or no.

    Kappa is None until one of them has said both.
    """

    criterion: str
    reviewers: tuple[str, str]
    shared: int
    agreed: int
    kappa: float | None
    kappa_interval: tuple[float, float] | None


class Dispute(Struct, frozen=True):
    """A question that got both a yes and a no, and is not settled."""

    id: str
    trial: int
    criterion: str
    question: str | None
    judgments: dict[str, Judgment]


def available(reviews: ReviewSet, reviewer: str, *, same: bool = False) -> list[Review]:
    """Return the responses of the sample that a reviewer could be given next, in order.

    Those are the unfinished ones that nobody has. With `same`, others' come first.
    """
    left = [
        each for each in reviews.reviews if not each.picked and reviewer not in each.by_reviewer
    ]
    if same:
        return sorted(left, key=lambda each: (each.pending, not each.by_reviewer))
    return [each for each in left if each.unanswered and each.by_reviewer.keys() <= {UNNAMED}]


def passed_over(reviews: ReviewSet) -> int:
    """Count the sample's pending responses after which somebody who had them went on."""
    count, went_on = 0, set[str]()
    for review in reversed([each for each in reviews.reviews if not each.picked]):
        if review.pending:
            count += bool(went_on & review.by_reviewer.keys() if review.by_reviewer else went_on)
        went_on |= {name for name, opinion in review.by_reviewer.items() if opinion.has_judged}
    return count


def disputes(reviews: ReviewSet) -> list[Dispute]:
    return [
        Dispute(*review.key, name, review.question, review.votes(name))
        for review in reviews.reviews
        for name in review.disputed
    ]


def pair_agreements(reviews: ReviewSet) -> list[PairAgreement]:
    """Compare what each two reviewers said themselves, whatever was settled later."""
    found = []
    for criterion in reviews.rubric:
        shared: dict[tuple[str, str], list[tuple[bool, bool]]] = {}
        for review in reviews.reviews:
            sure = {k: v for k, v in review.votes(criterion).items() if isinstance(v, bool)}
            for one, other in combinations(sorted(sure), 2):
                shared.setdefault((one, other), []).append((sure[one], sure[other]))
        found += [_agreement(criterion, pair, votes) for pair, votes in sorted(shared.items())]
    return found


def _agreement(
    criterion: str, pair: tuple[str, str], votes: list[tuple[bool, bool]]
) -> PairAgreement:
    one, other = np.array(votes).T
    units = np.arange(len(votes))
    figure = kappa(unit_tables(one, other, units)) or kappa(unit_tables(other, one, units))
    value, ends = (figure.value, (figure.low, figure.high)) if figure else (None, None)
    return PairAgreement(criterion, pair, len(votes), int((one == other).sum()), value, ends)
