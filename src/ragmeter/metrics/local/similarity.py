"""Metrics that are a cosine of two embeddings."""

from collections.abc import Iterator, Sequence

from ragmeter.metrics.base import REPLIED, Sample, ScoringContext, Value
from ragmeter.metrics.declare import metric
from ragmeter.metrics.local.grounding import unchecked
from ragmeter.metrics.local.loading import embedder, in_steps, warn_of_languages
from ragmeter.metrics.reply_kind import refused
from ragmeter.records.score import Score
from ragmeter.text.sentences import bounded, sentences

_REFUSAL_CAP = 0.2
_SIMILAR = 0.55
_LONGEST_CONTEXT = 1200  # characters; a longer one is compared part by part

TextPairs = tuple[Sequence[str], Sequence[str]]


@metric(
    "answer_relevance",
    version=2,
    needs=REPLIED,
    diagnosis="wrong_answer",
    criterion="relevant",
    advice="Look for refusals and answers that drift. A very short answer scores low even "
    "when it is right.",
    default=True,
    aliases=("answer_relevancy", "response_relevancy"),
    takes_samples=True,
    prepare=embedder,
)
def answer_relevance(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
    """Cosine of the question and the answer; at most 0.2 for a refusal."""
    from ragmeter.local.sufficiency import whole_question

    pairs = [
        (
            [each.response.answer or ""],
            [each.case.question, whole_question(each.case.question, each.case.history)],
        )
        for each in samples
    ]
    for sample, [cosine] in zip(samples, _best_cosines(pairs, samples, scoring), strict=True):
        if (
            refused(sample.response, sample.case.question)
            or not (sample.response.answer or "").strip()
        ):
            yield Score(min(cosine, _REFUSAL_CAP), "the answer is a refusal or is empty")
        else:
            yield cosine


@metric(
    "embedding_similarity",
    needs=("case.references", "response.answer"),
    diagnosis="wrong_answer",
    advice="A cosine sees the topic and not the facts: confirm a change with correctness.",
    default=True,
    aliases=("answer_similarity", "semantic_similarity"),
    takes_samples=True,
    prepare=embedder,
)
def embedding_similarity(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
    """Cosine of the answer and the closest reference."""
    pairs = [([sample.response.answer or ""], sample.case.references) for sample in samples]
    return (cosine for [cosine] in _best_cosines(pairs, samples, scoring))


@metric(
    "faithfulness_cosine",
    version=2,
    needs=(REPLIED, "response.contexts"),
    diagnosis="unsupported_claim",
    criterion="grounded",
    advice="It misses a changed number or a negation: confirm a change with faithfulness.",
    takes_samples=True,
    prepare=embedder,
)
def faithfulness_cosine(samples: Sequence[Sample], scoring: ScoringContext) -> Iterator[Value]:
    """Share of the answer's sentences whose cosine with some context is 0.55 or more."""
    skips = [unchecked(sample) for sample in samples]
    wanted = [sample for sample, skip in zip(samples, skips, strict=True) if not skip]
    pairs = [(sentences(sample.response.answer or ""), _passages(sample)) for sample in wanted]
    found = _best_cosines(pairs, wanted, scoring)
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
    comparisons: Sequence[TextPairs], samples: Sequence[Sample], scoring: ScoringContext
) -> Iterator[list[float]]:
    """Yield, for each text on a comparison's left, its highest cosine with one on the right."""
    model = embedder(scoring)
    warn_of_languages(samples, scoring, "embedding")
    for step in in_steps(comparisons, scoring):
        for cosines in model.cosines(step):
            yield cosines.max(axis=1, initial=0.0).clip(max=1.0).tolist()
