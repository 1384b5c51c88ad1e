"""Metrics that run small models on this machine. The models load on first use."""

from ragmeter.metrics.base import Metric
from ragmeter.metrics.local import correctness, grounding, precision, similarity
from ragmeter.metrics.local.loading import checker, embedder

_WITH_CONTEXTS = ("response.answer|response.status", "response.contexts")
_STAY_WITH_THE_CONTEXTS = (
    "Read the failing claims. If their facts are in no context, improve retrieval; otherwise tell "
    "the generator to use only the contexts, and to decline when they do not hold the answer."
)

METRICS = [
    Metric(
        "faithfulness",
        grounding.faithfulness,
        meaning="Share of the answer's claims that the contexts support.",
        advice=_STAY_WITH_THE_CONTEXTS,
        needs=_WITH_CONTEXTS,
        prepare=checker,
        default=True,
    ),
    Metric(
        "grounded",
        grounding.grounded,
        meaning="Probability that the contexts support the whole answer; 0.5 is the verdict.",
        advice=_STAY_WITH_THE_CONTEXTS,
        needs=_WITH_CONTEXTS,
        prepare=checker,
        default=True,
    ),
    Metric(
        "correctness",
        correctness.correctness,
        meaning="Probability that the answer agrees with a reference; 0.5 is the verdict.",
        advice="See first whether the right passage was retrieved. If it was, change the prompt "
        "or the generator. If the answer is right, add its wording to the references.",
        needs=("case.references", "response.answer|response.status"),
        prepare=checker,
        default=True,
    ),
    Metric(
        "context_precision",
        precision.context_precision,
        meaning="Mean precision at the rank of each relevant context, by the case's labels or "
        "else by a reranking model.",
        advice="Irrelevant passages come before relevant ones: add a reranker.",
        needs=("response.contexts",),
        stage="retrieval",
        prepare=precision.prepare,
        default=True,
    ),
    Metric(
        "answer_relevance",
        similarity.answer_relevance,
        meaning="Cosine of the question and the answer; at most 0.2 for a refusal.",
        advice="Look for refusals and answers that drift. A very short answer scores low even "
        "when it is right.",
        needs=("response.answer|response.status",),
        prepare=embedder,
        default=True,
    ),
    Metric(
        "embedding_similarity",
        similarity.embedding_similarity,
        meaning="Cosine of the answer and the closest reference.",
        advice="A cosine sees the topic and not the facts: confirm a change with correctness.",
        needs=("case.references", "response.answer"),
        prepare=embedder,
        default=True,
    ),
    Metric(
        "faithfulness_cosine",
        similarity.faithfulness_cosine,
        meaning="Share of the answer's sentences whose cosine with some context is 0.55 or more.",
        advice="It misses a changed number or a negation: confirm a change with faithfulness.",
        needs=_WITH_CONTEXTS,
        prepare=embedder,
    ),
]
