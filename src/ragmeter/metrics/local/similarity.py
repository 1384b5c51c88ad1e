"""Metrics that are a cosine of two embeddings."""

from collections.abc import Iterator, Sequence

from ragmeter.metrics.base import Sample, Session, Value
from ragmeter.metrics.local.grounding import unchecked
from ragmeter.metrics.local.loading import embedder, in_steps, warn_of_languages
from ragmeter.metrics.reply_kind import refused
from ragmeter.records.score import Score
from ragmeter.text.sentences import bounded, sentences

_REFUSAL_CAP = 0.2
_SIMILAR = 0.55
_LONGEST_CONTEXT = 1200  # characters; a longer one is compared part by part

Comparison = tuple[Sequence[str], Sequence[str]]


def answer_relevance(samples: Sequence[Sample], session: Session) -> Iterator[Value]:
    pairs = [([sample.response.answer or ""], [sample.case.question]) for sample in samples]
    for sample, [cosine] in zip(samples, _best_cosines(pairs, samples, session), strict=True):
        if refused(sample.response) or not (sample.response.answer or "").strip():
            yield Score(min(cosine, _REFUSAL_CAP), "the answer is a refusal or is empty")
        else:
            yield cosine


def embedding_similarity(samples: Sequence[Sample], session: Session) -> Iterator[Value]:
    pairs = [([sample.response.answer or ""], sample.case.references) for sample in samples]
    return (cosine for [cosine] in _best_cosines(pairs, samples, session))


def faithfulness_cosine(samples: Sequence[Sample], session: Session) -> Iterator[Value]:
    skips = [unchecked(sample.response) for sample in samples]
    wanted = [sample for sample, skip in zip(samples, skips, strict=True) if not skip]
    pairs = [(sentences(sample.response.answer or ""), _passages(sample)) for sample in wanted]
    found = _best_cosines(pairs, wanted, session)
    for skip in skips:
        yield skip or _share_similar(next(found))


def _share_similar(cosines: list[float]) -> Score:
    if not cosines:
        return Score(None, "the answer has no sentence")
    unlike = sum(cosine < _SIMILAR for cosine in cosines)
    reason = f"{unlike} of {len(cosines)} sentences resemble no context" if unlike else None
    return Score(1 - unlike / len(cosines), reason)


def _passages(sample: Sample) -> list[str]:
    texts = (context.text for context in sample.response.contexts or () if context.text)
    return [t[slice(*span)] for t in texts for span in bounded(t, (0, len(t)), _LONGEST_CONTEXT)]


def _best_cosines(
    comparisons: Sequence[Comparison], samples: Sequence[Sample], session: Session
) -> Iterator[list[float]]:
    """Yield, for each text on a comparison's left, its highest cosine with one on the right."""
    model = embedder(session)
    warn_of_languages(samples, session, "embedding")
    for step in in_steps(comparisons, session):
        for cosines in model.cosines(step):
            yield cosines.max(axis=1, initial=0.0).clip(max=1.0).tolist()
