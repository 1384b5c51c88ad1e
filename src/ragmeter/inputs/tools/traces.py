"""Traces as rows: one case per trace."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ragmeter.inputs.reading import Reading, Rows
from ragmeter.inputs.tools.attributes import (
    answer_of,
    documents_of,
    finish_reason_of,
    metadata_of,
    question_of,
    tokens_of,
)
from ragmeter.inputs.tools.spans import Span, spans_in
from ragmeter.text.safe import counted

_STAGES = {"RETRIEVER": "retrieve", "RERANKER": "rerank", "LLM": "generate"}
_TOKENS = {
    "input_tokens": ("llm.token_count.prompt", "gen_ai.usage.input_tokens"),
    "output_tokens": ("llm.token_count.completion", "gen_ai.usage.output_tokens"),
    "reasoning_tokens": (
        "llm.token_count.completion_details.reasoning",
        "gen_ai.usage.reasoning.output_tokens",
    ),
}


def trace_rows(rows: Rows, reading: Reading) -> Rows:
    """Yield a row per trace that has a question. A trace's spans may be anywhere in the file."""
    traces: dict[str, dict[str, Span]] = {}
    for place, row in rows:
        try:
            for span in spans_in(row):
                spans = traces.setdefault(span.trace, {})
                spans[span.id or str(len(spans))] = span  # an exporter may send a span twice
        except ValueError as error:
            raise reading.error(place, str(error)) from None
    reading.notes.shape = "traces in"
    skipped = 0
    for name, spans in sorted(traces.items(), key=lambda pair: _start(pair[1].values())):
        try:
            row = _row(spans, reading)
        except ValueError as error:
            raise reading.error(f"trace {name}", str(error)) from None
        if row["question"]:
            yield f"trace {name}", {"id": name, **row}
        else:
            skipped += 1
    cause = (
        "input.value or gen_ai.retrieval.query.text is absent or redacted, or the trace is not "
        "one of a RAG system"
    )
    if skipped == len(traces):
        raise reading.error(None, f"no trace has a question: {cause}")
    if skipped:
        reading.warn(f"skipped {counted(skipped, 'trace')} without a question: {cause}.")


def _start(spans: Iterable[Span]) -> int:
    return min(span.start for span in spans)


def _row(by_id: dict[str, Span], reading: Reading) -> dict[str, Any]:
    spans = sorted(by_id.values(), key=lambda span: (span.start, -span.end, span.parent in by_id))
    stages = {
        kind: [span for span in spans if span.kind == kind and not _is_nested(span, by_id)]
        for kind in _STAGES
    }
    wrappers = [span for span in spans if span.kind not in (*_STAGES, "EMBEDDING", "TOOL")]
    # The outermost span with an input is the whole request, even under a web server's span.
    whole = next((span for span in wrappers if _encloses(span, stages, by_id)), None)
    top = whole or next((span for span in spans if span.parent not in by_id), spans[0])
    llm = stages["LLM"][-1] if stages["LLM"] else None
    askers = [whole, *stages["RETRIEVER"], *stages["RERANKER"], *stages["LLM"][:1]]
    retrieved, reranked = (
        documents_of(stages[kind], reading) for kind in ("RETRIEVER", "RERANKER")
    )
    timings: Counter[str] = Counter()
    for kind, name in _STAGES.items():
        for span in stages[kind]:
            timings[name] += span.end - span.start
    covered = [top] if top in wrappers else spans
    elapsed = max(span.end for span in covered) - _start(covered)
    return {
        "question": next(filter(None, map(question_of, filter(None, askers))), None),
        "group": next(filter(None, (span.attributes.get("session.id") for span in spans)), None),
        "answer": answer_of(whole, llm),
        "contexts": retrieved if reranked is None else reranked,
        "retrieved": None if reranked is None else retrieved,
        "finish_reason": llm and finish_reason_of(llm),
        "usage": {name: tokens_of(stages["LLM"], keys) for name, keys in _TOKENS.items()},
        "timings": {name: time / 1e6 for name, time in timings.items() if time > 0},
        "latency_ms": elapsed / 1e6 if elapsed > 0 and _start(covered) else None,
        "error": top.error or (llm and not whole and llm.error) or None,
        "metadata": metadata_of(top),
    }


def _ancestors(span: Span, by_id: dict[str, Span]) -> list[Span]:
    found: dict[str, Span] = {}
    while span.parent in by_id and span.parent not in found:
        found[span.parent] = by_id[span.parent]
        span = by_id[span.parent]
    return list(found.values())


def _is_nested(span: Span, by_id: dict[str, Span]) -> bool:
    """Say whether a span is a step of a larger one of its kind, which reports the same work."""
    return any(
        outer.kind == span.kind
        and (span.kind != "LLM" or tokens_of([outer], _TOKENS["input_tokens"]))
        for outer in _ancestors(span, by_id)
    )


def _encloses(span: Span, stages: dict[str, list[Span]], by_id: dict[str, Span]) -> bool:
    if not span.attributes.keys() & {"input.value", "output.value", "gen_ai.input.messages"}:
        return False
    inner = [one for kind in stages.values() for one in kind]
    return all(any(outer is span for outer in _ancestors(one, by_id)) for one in inner)
