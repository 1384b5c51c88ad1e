"""Judging retrieved contexts against a case's labels: chunk ids, evidence or sources."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from ragmeter.records.case import Case
from ragmeter.records.response import Context
from ragmeter.text.tokens import has_phrase, word_pairs

# A gold passage and a chunk are cut differently, so they match when this much of the shorter one,
# counted in word pairs, is in the other.
MIN_OVERLAP = 0.5
MIN_SHARED_PAIRS = 4


class Judged(Struct, frozen=True):
    """A ranking after judging. Ranks count from 1.

    `hits` holds (rank, grade) of the relevant contexts, and `ideal` every relevant item's grade,
    best first. `found` holds, in order, the rank at which each of the `wanted` items was found.
    """

    hits: list[tuple[int, float]]
    ideal: list[float]
    found: list[int]
    wanted: int


class Unjudged(Struct, frozen=True):
    """Why a ranking cannot be judged. `mismatch` means that labels exist but cannot be used."""

    reason: str
    mismatch: bool = False


def judge_chunks(case: Case, contexts: Sequence[Context]) -> Judged | Unjudged:
    """Judge by `relevant`, or else by `evidence`."""
    if case.relevant or not case.evidence:
        return _by_label(case.relevant, [context.id for context in contexts], "relevant", "id")
    if contexts and not any(context.text for context in contexts):
        return Unjudged("the case has evidence, but the contexts have no text", mismatch=True)
    holds = _overlaps if case.evidence_match == "overlap" else has_phrase
    phrases = list(dict.fromkeys(case.evidence))
    firsts = (
        next((rank for rank, chunk in enumerate(contexts, 1) if holds(chunk.text, phrase)), 0)
        for phrase in phrases
    )
    found = sorted(rank for rank in firsts if rank)
    hits = [(rank, 1.0) for rank in sorted(set(found))]
    return Judged(hits, [1.0] * (len(hits) + len(phrases) - len(found)), found, len(phrases))


def judge_sources(case: Case, contexts: Sequence[Context]) -> Judged | Unjudged:
    """Judge by `relevant_sources`, after dropping the repeats of each source."""
    # A context without a source keeps its place, under a key that no label can equal.
    places = dict.fromkeys(
        rank if context.source is None else context.source for rank, context in enumerate(contexts)
    )
    sources = [place if isinstance(place, str) else None for place in places]
    return _by_label(case.relevant_sources, sources, "relevant_sources", "source")


def judge_finest(case: Case, contexts: Sequence[Context]) -> Judged | Unjudged:
    """Judge by chunk where the case allows it, and else by source."""
    judged = judge_chunks(case, contexts)
    if isinstance(judged, Unjudged) and case.relevant_sources:
        return judge_sources(case, contexts)
    return judged


def _by_label(
    grades: Mapping[str, float], keys: Sequence[str | None], label: str, field: str
) -> Judged | Unjudged:
    unseen: dict[str | None, float] = {key: grade for key, grade in grades.items() if grade > 0}
    if not unseen:
        return Unjudged("nothing is labelled relevant")
    if keys and keys[0] is None and all(key is None for key in keys):
        return Unjudged(f"the case has `{label}`, but the contexts have no {field}", mismatch=True)
    ideal = sorted(unseen.values(), reverse=True)
    hits = [(rank, unseen.pop(key)) for rank, key in enumerate(keys, 1) if key in unseen]
    return Judged(hits, ideal, [rank for rank, _ in hits], len(ideal))


def _overlaps(chunk: str, passage: str) -> bool:
    chunk_pairs, passage_pairs = word_pairs(chunk), word_pairs(passage)
    if len(passage_pairs) <= MIN_SHARED_PAIRS:
        return has_phrase(chunk, passage)
    shorter = min(len(chunk_pairs), len(passage_pairs))
    return len(chunk_pairs & passage_pairs) >= max(MIN_OVERLAP * shorter, MIN_SHARED_PAIRS)
