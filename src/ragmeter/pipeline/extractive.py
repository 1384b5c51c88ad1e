"""Answer with the passage that best fits the question, or decline on weak evidence."""

import re
from collections.abc import Sequence
from statistics import fmean

from ragmeter.pipeline.chunks import HEADING
from ragmeter.pipeline.evidence import FENCES, Hit, Question, Sentence
from ragmeter.records.response import Response
from ragmeter.text.sentences import sentence_spans, sentences

DECLINED = Response("The documents do not contain the answer.", status="not_in_docs", source_ids=[])

# A second passage is added when it brings this much of the question that the first one lacks.
_MISSING_SHARE = 0.25
_BELONGS_TO_LEAD_IN = re.compile(r"[-*+•]\s|\d{1,3}[.)]\s|```|~~~|\|")
_REFERS_BACK = re.compile(r"(?:It|They|This|These|That|Those|He|She|Its|Their|\w+ th(?:at|is))\b")


def extract_answer(question: Question, hits: Sequence[Hit], min_evidence: float) -> Response:
    """Quote one or two passages and cite their chunks."""
    ranked = question.best_sentences(hits)
    if not ranked or _evidence(question, hits[ranked[0].rank], ranked[0]) < min_evidence:
        return DECLINED
    best = ranked[0]
    quoted = {best.rank: [_passage(hits[best.rank].chunk.text, best)]}
    missing = question.terms - question.analyse.term_set(quoted[best.rank][0]) - best.topic
    second = max(ranked, key=lambda s: question.share(s.terms & missing) * s.fit)
    if question.share(second.terms & missing) >= _MISSING_SHARE and second.fit >= best.fit / 2:
        quoted.setdefault(second.rank, []).append(_passage(hits[second.rank].chunk.text, second))
    answer = " ".join(passage for passages in quoted.values() for passage in passages)
    return Response(answer, status="answered", source_ids=[hits[rank].chunk.id for rank in quoted])


def _evidence(question: Question, hit: Hit, sentence: Sentence) -> float:
    """Return from 0 to 1 how surely a chunk holds the answer.

    A reranker can only add to it: it scores a chunk on several subjects low, whatever it holds.
    """
    by_words = fmean([question.coverage(hit.chunk), sentence.fit])
    return max(by_words, fmean([by_words, hit.relevance or 0]))


def extract_overview(hits: Sequence[Hit]) -> Response:
    """List each chunk's subject with its opening sentence."""
    if not hits:
        return DECLINED
    lines = []
    for hit in hits:
        opening = (s for s in sentences(hit.chunk.text) if not s.startswith(("#", "|", *FENCES)))
        subject = hit.chunk.heading or hit.chunk.source
        lines.append(f"- {subject}: {' '.join(next(opening, '').split())}")
    return Response("\n".join(lines), status="answered", source_ids=[h.chunk.id for h in hits])


def _passage(text: str, sentence: Sentence) -> str:
    """Widen a sentence to what it needs: a table's header, its list, or the reply to it."""
    if sentence.header:
        cells = zip(_cells(sentence.header), _cells(sentence.text), strict=False)
        return ", ".join(f"{name}: {value}" if name else value for name, value in cells) + "."
    spans = sentence_spans(text)
    at = spans.index((sentence.start, sentence.end))
    start, end = sentence.start, sentence.end
    if at and _REFERS_BACK.match(sentence.text) and "\n" not in text[spans[at - 1][1] : start]:
        start = spans[at - 1][0]
    for following, (next_start, next_end) in enumerate(spans[at + 1 :]):
        same_paragraph = text.count("\n", end, next_start) < 2
        listed = same_paragraph or _BELONGS_TO_LEAD_IN.match(text, next_start)
        if sentence.text.endswith(":"):
            belongs = listed or not following
        elif sentence.text.endswith(("?", "？")):
            belongs = same_paragraph or not following
        else:
            refers_back = bool(_REFERS_BACK.match(text, next_start))
            belongs = same_paragraph and not following and refers_back
        if not belongs or HEADING.match(text, next_start):
            break
        end = next_end
    return text[start:end]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip("|").split("|")]
