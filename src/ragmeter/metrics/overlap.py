"""Text metrics: what an answer or its contexts share with the labels, word for word."""

from collections import Counter
from collections.abc import Sequence

from ragmeter.metrics.base import Metric, Value, each
from ragmeter.metrics.reply import REPLIED
from ragmeter.records.case import Case
from ragmeter.records.response import Response
from ragmeter.records.score import Score
from ragmeter.text.citations import without_numbering
from ragmeter.text.safe import one_line
from ragmeter.text.tokens import answer_tokens, has_phrase, token_line, word_pairs

_READ_FAILURES = "If retrieval is fine, read the failures: the prompt or the model is to blame."
_ENTITIES = "Compare the missing and extra entities; add aliases to the extractor."


def _wording(response: Response, wanted: Sequence[str]) -> str:
    """Return the answer without its numbering, unless what is wanted may hold some too."""
    answer = response.answer or ""
    if any("[" in phrase or "\n" in phrase for phrase in wanted):
        return answer
    return without_numbering(answer, response.contexts or ())


def _answer_match(case: Case, response: Response) -> Value:
    answer = response.answer or ""
    if answer in case.references and answer.strip():
        return 1.0
    answer = _wording(response, case.references)
    for reference in case.references:
        if has_phrase(answer, reference):
            return 1.0
    for reference in case.references:
        # "The Broncos" is found in "Denver Broncos".
        article, _, rest = reference.strip().partition(" ")
        if article.lower() == "the" and has_phrase(answer, rest):
            return 1.0
    return Score(0.0, f'the answer lacks "{one_line(case.references[0], 80)}"')


def _exact_match(case: Case, response: Response) -> Value:
    if response.answer in case.references:
        return 1.0
    answer = answer_tokens(response.answer or "")
    return 1.0 if answer and answer in map(answer_tokens, case.references) else 0.0


def _token_f1(case: Case, response: Response) -> Value:
    """The F1 of SQuAD (Rajpurkar et al., 2016), against the best reference."""
    answer = Counter(answer_tokens(response.answer or ""))
    references = (Counter(answer_tokens(reference)) for reference in case.references)
    return max(
        2 * (answer & words).total() / (answer.total() + words.total() or 1) for words in references
    )


def _keyword_match(case: Case, response: Response) -> Value:
    keywords = case.expected_keywords
    answer = _wording(response, keywords)
    missing = [word for word in keywords if not has_phrase(answer, word)]
    return _share_found(len(keywords), missing, "the answer lacks")


def _share_found(wanted: int, missing: list[str], verb: str) -> Value:
    if not missing:
        return 1.0
    reason = f"{verb} {one_line(', '.join(missing), 120)}"
    return Score((wanted - len(missing)) / wanted, reason, {"missing": missing})


def _entities(names: list[str] | None) -> dict[str, str]:
    return {token_line(name).strip() or name: name for name in names or ()}


def _entity_recall(case: Case, response: Response) -> Value:
    expected = _entities(case.expected_entities)
    if response.entities is None:
        answer = response.answer or ""
        missing = [name for name in expected.values() if not has_phrase(answer, name)]
    else:
        given = _entities(response.entities)
        missing = [name for key, name in expected.items() if key not in given]
    return _share_found(len(expected), missing, "it did not find")


def _entity_precision(case: Case, response: Response) -> Value:
    given = _entities(response.entities).keys()
    return len(given & _entities(case.expected_entities).keys()) / (len(given) or 1)


def _entity_f1(case: Case, response: Response) -> Value:
    given, expected = _entities(response.entities).keys(), _entities(case.expected_entities).keys()
    return 2 * len(given & expected) / (len(given) + len(expected))


def _context_recall(case: Case, response: Response) -> Value:
    texts = [context.text for context in response.contexts or ()]
    if texts and not any(texts):
        return Score(None, "the contexts have no text")
    lines = [token_line(text) for text in texts]

    def share(reference: str) -> float:
        if pairs := word_pairs(reference):
            phrases = [f" {first} {second} " for first, second in pairs]
            return sum(any(phrase in line for line in lines) for phrase in phrases) / len(pairs)
        return float(any(has_phrase(text, reference) for text in texts))

    return max(map(share, case.references))


METRICS = [
    Metric(
        "context_recall",
        each(_context_recall),
        "Share of the reference's word pairs that occur in the contexts.",
        "The answer is not in what was retrieved: raise k, or try larger chunks.",
        needs=("case.references", "response.contexts"),
        stage="retrieval",
        default=True,
    ),
    Metric(
        "answer_match",
        each(_answer_match),
        "1 when some reference appears in the answer, at token boundaries.",
        _READ_FAILURES,
        needs=("case.references", REPLIED),
        default=True,
    ),
    Metric(
        "exact_match",
        each(_exact_match),
        "1 when the answer equals a reference, apart from case, punctuation and articles.",
        "A full sentence never matches a short reference: prefer answer_match or correctness.",
        needs=("case.references", REPLIED),
        default=True,
    ),
    Metric(
        "token_f1",
        each(_token_f1),
        "F1 of the tokens shared by the answer and its closest reference.",
        "Longer answers score lower even when right: check answer_match beside it.",
        needs=("case.references", REPLIED),
        default=True,
    ),
    Metric(
        "keyword_match",
        each(_keyword_match),
        "Share of the expected keywords that the answer contains.",
        _READ_FAILURES,
        needs=("case.expected_keywords", REPLIED),
        default=True,
    ),
    Metric(
        "entity_precision",
        each(_entity_precision),
        "Share of the response's entities that were expected; 0 when it found none.",
        _ENTITIES,
        needs=("case.expected_entities", "response.entities"),
        default=True,
    ),
    Metric(
        "entity_recall",
        each(_entity_recall),
        "Share of the expected entities in the response's entities, or else in its answer.",
        _ENTITIES,
        needs=("case.expected_entities", f"response.entities|{REPLIED}"),
        default=True,
    ),
    Metric(
        "entity_f1",
        each(_entity_f1),
        "Harmonic mean of entity precision and recall.",
        _ENTITIES,
        needs=("case.expected_entities", "response.entities"),
        default=True,
    ),
]
