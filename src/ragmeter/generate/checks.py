"""The checks that every question must pass, whoever wrote it. They use no model."""

import re

from ragmeter.generate.briefs import Brief, DraftQuestion
from ragmeter.generate.corpus import IndexedCorpus, statements
from ragmeter.generate.english import FUNCTION_WORDS
from ragmeter.inputs.stale import NearDuplicates
from ragmeter.pipeline.chunks import Chunk
from ragmeter.text.sentences import sentence_spans
from ragmeter.text.tokens import has_phrase, token_line, tokens

ANSWERABLE = "the corpus may answer it"

_LONGEST_QUESTION = 400
_OVERVIEW_SUPPORT = 0.8  # a summary may use a few words of its own
_ANSWERED = 0.8  # the share of a question's weight that one sentence must not hold
_NEGATIONS = frozenset({"no", "not", "never", "cannot", "without"})
_POINTS_AT_TEXT = re.compile(
    r"\b(?:the|this|that|first|second|both|these|given|provided) "
    r"(?:passage|excerpt|chunk|snippet)s?\b"
    r"|\b(?:according to|in|from|does) the (?:text|context|document|paragraph|article|author)"
    r"(?! of\b)\b|\b(?:mentioned|described|shown|listed|stated) (?:above|below|here)\b"
    r"|\bthe following\W*$|\b(?:this|these|aforementioned|the (?:former|latter))\b"
    r"|\bthose\b(?! (?:\w+ )?(?:who|that|which))|\bsuch\b(?! as)|^both\b",
    re.IGNORECASE,
)
# The "it" of "How long does it take?" and "Is it safe to ...?" stands for nothing.
_PRONOUN = re.compile(
    r"\b(?:(?P<person>[Ss]?[Hh]e|[Hh]is|[Hh]er|him)|[Tt]he(?:y|ir|m)|[Ii]ts"
    r"|[Ii]t(?! take| cost| \w+ to))\b"
)
_QUESTION_WORDS = re.compile(
    r"^\W*(?:how (?:many |much )?\w+|(?:in )?(?:what|which) \w+)", re.IGNORECASE
)
_QUOTES = {"'": "['’‘]", "’": "['’]", '"': '["“”]', "-": "[-–—]"}


class RejectedError(Exception):
    """A question was dropped, or the reply that should have held one."""

    def __init__(self, reason: str, question: str = "") -> None:
        super().__init__(reason)
        self.reason, self.question = reason, question


class DraftChecker:
    """Checks drafts one by one, and remembers those that it let through."""

    def __init__(self, corpus: IndexedCorpus) -> None:
        self._corpus = corpus
        self._questions = NearDuplicates()
        self._answers: dict[str, str] = {}
        self._facts: set[tuple[str, str, str]] = set()

    def admit(self, brief: Brief, draft: DraftQuestion) -> DraftQuestion:
        """Return the draft with its evidence spelled as in the corpus, or raise RejectedError."""
        question, evidence = " ".join(draft.question.split()), []
        self._check_stands_alone(question)
        if brief.kind == "unanswerable":
            self._check_unanswered(question)
        else:
            evidence = _located(brief.chunks, draft.evidence)
            self._check_supported(brief, draft.reference, evidence)
            self._check_gives_nothing_away(brief, question, draft.reference, evidence)
        fact = (brief.kind, token_line(" ".join(evidence) or question), token_line(draft.reference))
        if fact in self._facts or self._repeats(question, fact[2]):
            raise RejectedError("it nearly repeats another question")
        self._facts.add(fact)
        self._questions.add(question, question)
        self._answers[question] = fact[2]
        return DraftQuestion(question, draft.reference.strip(), evidence)

    def _repeats(self, question: str, answer: str) -> bool:
        """One other word and another answer make another question, as in pages of one pattern."""
        other = self._questions.find(question)
        if other is None:
            return False
        return self._answers[other] == answer or set(tokens(other)) == set(tokens(question))

    def _check_stands_alone(self, question: str) -> None:
        words = tokens(question)
        if len(words) < 3 or len(question) > _LONGEST_QUESTION or not self._corpus.terms(question):
            raise RejectedError("the question is too short or too long")
        if _POINTS_AT_TEXT.search(question) or self._has_loose_pronoun(question):
            raise RejectedError("the question does not stand alone")

    def _has_loose_pronoun(self, question: str) -> bool:
        """Tell whether the first pronoun has nothing before it that it could stand for."""
        pronoun = _PRONOUN.search(question)
        if pronoun is None:
            return False
        before = question[: pronoun.start()]
        if pronoun["person"]:
            words = (word for word in before.split() if word.lower() not in FUNCTION_WORDS)
            return not any(word[0].isupper() for word in words)
        return not self._corpus.terms(_QUESTION_WORDS.sub("", before))

    def _check_supported(self, brief: Brief, reference: str, evidence: list[str]) -> None:
        """Require the reference's words in the sentences that hold the evidence."""
        passage = _sentences_at(brief.chunks[-1], evidence[-1])
        if brief.kind == "overview":
            passage = " ".join(chunk.text for chunk in brief.chunks)
        if has_phrase(passage, reference):
            return
        claimed, known = set(self._corpus.terms(reference)), set(self._corpus.terms(passage))
        decisive = {word for word in tokens(reference) if word in _NEGATIONS or word[-1].isdigit()}
        needed = len(claimed) * (_OVERVIEW_SUPPORT if brief.kind == "overview" else 1)
        if not claimed or len(claimed & known) < needed or not decisive <= set(tokens(passage)):
            raise RejectedError("the reference is not supported by the chunk")

    def _check_gives_nothing_away(
        self, brief: Brief, question: str, reference: str, evidence: list[str]
    ) -> None:
        asked, answer = (set(self._corpus.terms(text)) for text in (question, reference))
        if has_phrase(question, reference) or (answer and answer <= asked):
            raise RejectedError("the question contains its answer")
        about = [self._corpus.terms.term_set(chunk.searched) for chunk in brief.chunks]
        if brief.kind != "overview" and any(asked.isdisjoint(terms) for terms in about):
            raise RejectedError("the question is not about its chunk")
        if brief.kind == "multi_hop":
            first, second = brief.chunks
            second_alone = has_phrase(question, brief.name) or evidence[0] in second.text
            if second_alone or has_phrase(first.text, reference):
                raise RejectedError("one chunk is enough to answer it")
        if brief.alias and (
            has_phrase(question, brief.name) or not has_phrase(question, brief.alias)
        ):
            raise RejectedError("the question does not use the ambiguous name")

    def _check_unanswered(self, question: str) -> None:
        """Reject a question if one sentence holds nearly all of its words and all of its names."""
        corpus = self._corpus
        weights = corpus.weights(question)
        names, enough = corpus.names.within(question), _ANSWERED * sum(weights.values())
        for chunk in corpus.search(question, 10):
            if not all(has_phrase(chunk.searched, name) for name in names):
                continue
            for sentence in statements(chunk):
                held = corpus.terms.term_set(f"{chunk.heading} {sentence}")
                if sum(weights[term] for term in weights if term in held) >= enough:
                    raise RejectedError(ANSWERABLE)


def _located(chunks: tuple[Chunk, ...], evidence: list[str]) -> list[str]:
    """Find each phrase in its chunk, whatever its case, spacing and kind of quotation mark."""
    if len(evidence) != len(chunks):
        raise RejectedError("it does not give one piece of evidence for each chunk")
    found = []
    for chunk, phrase in zip(chunks, evidence, strict=True):
        words = phrase[: 2 * len(chunk.text)].split()
        spelled = ("".join(_QUOTES.get(c) or re.escape(c) for c in word) for word in words)
        match = re.search(r"\s+".join(spelled), chunk.text, re.IGNORECASE)
        if not match or not tokens(match[0]) or not has_phrase(chunk.text, match[0]):
            raise RejectedError("the evidence is not in the chunk word for word")
        found.append(match[0])
    return found


def _sentences_at(chunk: Chunk, phrase: str) -> str:
    start = chunk.text.index(phrase)
    spans = sentence_spans(chunk.text)
    return " ".join(chunk.text[a:b] for a, b in spans if a < start + len(phrase) and b > start)
