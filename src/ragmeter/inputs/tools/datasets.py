"""The data sets of DeepEval, SQuAD, ragas, LlamaIndex and Azure."""

import re
from typing import Any

from ragmeter.config.sections import unescaped
from ragmeter.inputs.fields import split_joined
from ragmeter.inputs.state import Place, Reading, Rows
from ragmeter.inputs.tools import Shape, dig, keys_by_name, objects
from ragmeter.parsing.values import as_list, as_mapping, as_number, as_texts, spelled_out

_TELLING = {"actual_output", "expected_output", "retrieval_context"}
# With only these beside "input", there is no answer that the context could have been retrieved for.
_BARE_GOLDEN = {"input", "context", "name", "source_file", "additional_metadata", "comments"}
_HINTS = {
    "context": "passages",
    "custom_column_key_values": "metadata",
    "input_token_count": "usage.input_tokens",
    "output_token_count": "usage.output_tokens",
}
_DEEPEVAL_SOURCE = re.compile(r"deepeval_source=(.*?),deepeval_context=(.*)", re.DOTALL)


def recognise_deepeval(row: dict[Any, Any], reading: Reading) -> Shape | None:
    names = keys_by_name(row)
    is_bare = "context" in names and names.keys() <= _BARE_GOLDEN
    if "input" not in names or "question" in names or not (is_bare or _TELLING & names.keys()):
        return None
    reading.notes.shape = "DeepEval"
    reading.hints |= {names[name]: path for name, path in _HINTS.items() if name in names}
    return _golden


def _golden(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    names, row = keys_by_name(row), dict(row)
    if (key := names.get("context")) is not None:
        row[key] = _unjoined(key, row[key], reading)
    if (key := names.get("retrieval_context")) is not None and reading.answers:
        row[key] = deepeval_contexts(key, row[key], reading)
    if (key := names.get("actual_output")) is not None and reading.cells:
        row[key] = row[key] or None
    yield place, row


def deepeval_contexts(key: str, value: object, reading: Reading) -> list[Any] | None:
    items = _unjoined(key, value, reading)
    if items is None:
        return None
    found = [_DEEPEVAL_SOURCE.fullmatch(item) if isinstance(item, str) else None for item in items]
    return [
        {"source": parts[1], "text": parts[2]} if parts else item
        for item, parts in zip(items, found, strict=True)
    ]


def _unjoined(key: str, value: object, reading: Reading) -> list[Any] | None:
    """Read a list that DeepEval's CSV and JSONL join with a bare bar."""
    separator = unescaped(reading.options.list_separator or "|")
    try:
        if not isinstance(value, str) or separator == "none" or spelled_out(value) is not None:
            return as_list(value)
        items = split_joined(value, separator)
    except ValueError as error:
        raise ValueError(f'"{key}" {error}') from None
    if " | " in value and not reading.options.list_separator:
        reading.warn(
            f'"{key}" was split at every "|", as DeepEval joins it. That is ambiguous, because '
            "some bars have spaces around them and may be part of a text. Save the file as JSON, "
            "or pass --list-separator none to keep each cell whole."
        )
    return items or None


def recognise_squad(row: dict[Any, Any], reading: Reading) -> Shape | None:
    if dig(row, "data", "0", "paragraphs") is not None:
        reading.notes.shape, reading.notes.format = "SQuAD", "JSON"
        return _squad
    if "question" in row and _has_squad_answers(row.get("answers")):
        reading.notes.shape = "SQuAD"
        return _squad_row
    return None


def _squad(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    for number, article in enumerate(objects(row["data"], "data"), 1):
        for paragraph in objects(article.get("paragraphs"), "paragraphs"):
            for asked in objects(paragraph.get("qas"), "qas"):
                where = f'article {number}, question "{asked.get("id")}"'
                given = {"title": article.get("title"), "context": paragraph.get("context")}
                yield from _squad_row(where, given | asked, reading)


def _has_squad_answers(value: object) -> bool:
    if isinstance(value, str):
        return value.startswith("{") and "answer_start" in value
    return (isinstance(value, dict) and "text" in value) or dig(value, "0", "text") is not None


def _squad_row(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    """Yield one question, as SQuAD nests it or as the Hugging Face hub flattens it."""
    rest = dict(row)
    given, passage = rest.pop("answers", None), rest.pop("context", None)
    rest.pop("plausible_answers", None)
    if isinstance(given, list):
        answers = as_texts([answer.get("text") for answer in objects(given, "answers")])
    else:
        answers = as_texts(dig(as_mapping(given), "text"))
    reading.hints |= {"answers": "references", "context": "passages"}
    if "category" not in row:
        reading.hints["title"] = "category"
    if rest.pop("is_impossible", False) or answers == []:
        yield place, rest | {"expected_status": "not_in_docs"}
    else:
        labels = {"answers": list(dict.fromkeys(answers or ())), "context": [passage]}
        yield place, rest | labels


# These need no more than their column names. They are recognised so that the summary can say so.
_FLAT = {"user_input": "ragas", "ground_truths": "ragas", "query_by": "LlamaIndex"}


def recognise_others(row: dict[Any, Any], reading: Reading) -> Shape | None:
    if all(isinstance(row.get(key), dict) for key in ("queries", "relevant_docs")):
        reading.notes.shape, reading.notes.format = "LlamaIndex", "JSON"
        return _query_pairs
    if isinstance(row.get("question"), str) and isinstance(row.get("answers"), list):
        reading.hints["answers"] = "references"
    if "retrieval_ground_truth" in row and "retrieved_documents" in row:
        reading.notes.shape = "Azure"
        return _azure_ranking
    for name in _FLAT.keys() & keys_by_name(row).keys():
        reading.notes.shape = _FLAT[name]
    return None


def _query_pairs(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    """Yield the queries of LlamaIndex's retrieval data set, with the ids of their nodes."""
    for name, question in (as_mapping(row["queries"]) or {}).items():
        relevant = dig(row, "relevant_docs", name)
        yield f'query "{name}"', {"id": name, "question": question, "relevant": relevant}


def _azure_ranking(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    """Put the documents in the order of their scores, as Azure's evaluator does."""
    documents = as_list(row["retrieved_documents"])
    scores = [as_number(dig(document, "relevance_score")) for document in documents or ()]
    if documents and None not in scores:
        order = sorted(range(len(scores)), key=lambda index: -(scores[index] or 0))
        documents = [documents[index] for index in order]
    reading.hints["retrieved_documents"] = "contexts"
    yield place, row | {"retrieved_documents": documents}
