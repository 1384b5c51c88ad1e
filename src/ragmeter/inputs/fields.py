"""The fields of a case: the names that they go by, and how each is read."""

import re
from collections.abc import Mapping
from typing import Any

from ragmeter.parsing.contexts import as_context
from ragmeter.parsing.fields import Reader, name_table, normal_name
from ragmeter.parsing.foreign import message_text
from ragmeter.parsing.parse import as_ids
from ragmeter.parsing.values import (
    as_flag,
    as_id,
    as_list,
    as_mapping,
    as_name,
    as_number,
    as_text,
    as_texts,
    plain,
    shown,
    spelled_out,
)
from ragmeter.records.case import Turn

# "passages" are gold contexts. They become evidence that is matched by overlap.
CASE_NAMES = name_table(
    {
        "question": "user_input query input prompt user_query user_question question_text "
        "query_text questions",
        "id": "case_id question_id query_id qid test_id",
        "history": "chat_history conversation_history",
        "references": "reference ground_truth ground_truths reference_answer reference_answers "
        "expected_output expected_answer expected_answers expected_response gold_answer "
        "gold_answers golden_answer golden_answers correct_answer ground_truth_answer "
        "expected gold",
        "split": "",
        "group": "",
        "category": "",
        "relevant": "reference_context_ids relevant_ids relevant_chunks relevant_chunk_ids "
        "relevant_doc_ids retrieval_ground_truth",
        "relevant_sources": "relevant_source relevant_source_ids expected_sources",
        "evidence": "",
        "passages": "reference_contexts reference_context gold_contexts gold_passages "
        "ground_truth_contexts ground_truth_context expected_contexts",
        "evidence_match": "",
        "expected_status": "",
        "expected_keywords": "",
        "expected_entities": "",
        "expected_labels": "",
        "expected_labels.mode": "expected_mode",
        "expected_labels.route": "expected_route",
        "expected_value": "",
        "reference_sql": "expected_sql gold_sql",
        "critical": "",
        "twin_of": "",
        "twin_kind": "",
        "metadata": "additional_metadata",
    }
)
del CASE_NAMES["passages"]  # under that bare name they are what was retrieved

_SPLITS = name_table(
    {
        "development": "dev",
        "held_out": "heldout holdout hold_out",
    }
)
_ROLES = name_table({"user": "human", "assistant": "ai bot model gpt"})
_GRADES = ("grade", "relevance", "query_relevance_label", "label", "score")
_HOP = re.compile(r"\A<[0-9]+-hop>\s*")


def _as_question(value: object) -> str | None:
    text = value if type(value) is str and value.isascii() else plain(value)
    if text is not None and not isinstance(text, str):
        raise ValueError(f"must be text, not {shown(text)}")
    return text if text and not text.isspace() else None


def _one_of(names: Mapping[str, str], advice: str = "") -> Reader:
    def read(value: object) -> str | None:
        name = as_name(value)
        if name is None:
            return None
        if normal_name(name) not in names:
            raise ValueError(
                f"must be {' or '.join(dict.fromkeys(names.values()))}, not {shown(name)}{advice}"
            )
        return names[normal_name(name)]

    return read


def as_reference(value: object) -> list[str] | None:
    """Read a column that holds one reference, where "[1, 2]" is an answer and not a list."""
    if type(value) is str and "'" not in value and '"' not in value and value != "[]":
        return [plain(value)] if value.strip() else None
    return as_texts(value)


def as_history(value: object) -> list[Turn] | None:
    items = as_list(value)
    return None if items is None else [as_turn(item) for item in items]


def as_turn(item: object) -> Turn:
    given = plain(item)
    if isinstance(given, dict) and given.keys() >= {"from", "value"}:  # ShareGPT's form
        given = {"role": given["from"], "content": given["value"]}
    if isinstance(given, list) and len(given) == 2 and given[0] in (*_ROLES, "system"):
        given = {"role": given[0], "content": given[1]}
    role = (given.get("role") or given.get("type")) if isinstance(given, dict) else None
    if not isinstance(role, str) or "content" not in given:
        raise ValueError(
            f'must hold turns such as {{"role": ..., "content": ...}}, not {shown(given)}'
        )
    return Turn(_ROLES.get(role.lower(), role), as_text(message_text(given["content"])) or "")


def _as_grades(value: object) -> dict[str, float] | None:
    """Read ids with their grades from a list of ids, a map, or a list of objects."""
    if isinstance(value, str):
        spelled = {} if value == "{}" else spelled_out(value)
        value = value if spelled is None else spelled
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif (items := as_list(value)) is not None:
        pairs = [(item, 1.0) if type(item) is str else _graded(item) for item in items]
    else:
        return None
    grades = {}
    for key, given in pairs:
        name, grade = as_id(key), given if given == 1.0 else as_number(given)
        if name is not None and grade is not None:
            grades[name] = float(grade)
    return grades


def _graded(item: Any) -> tuple[Any, Any]:
    if isinstance(item, tuple) and len(item) == 2:  # how Parquet gives a map
        return item
    if isinstance(item, Mapping) and (names := as_ids([item])):
        return names[0], next((item[key] for key in _GRADES if key in item), 1.0)
    if isinstance(item, Mapping | bool):
        raise ValueError(f"must hold ids, not {shown(item)}")
    return item, 1.0


def _as_passages(value: object) -> list[str] | None:
    items = as_list(value)
    if items is None:
        return None
    texts = [as_context(item).text for item in items if item is not None]
    # ragas marks the passages of a generated multi-hop question with "<1-hop>" and a blank line.
    return as_texts([_HOP.sub("", text) for text in texts])


def _as_expected_labels(value: object) -> dict[str, list[str]] | None:
    given = as_mapping(value) or {}
    return {name: texts for name, item in given.items() if (texts := as_texts(item))} or None


CASE_READERS: dict[str, Reader] = {
    "question": _as_question,
    "id": as_id,
    "history": as_history,
    "references": as_texts,
    "split": _one_of(_SPLITS, ". To keep other names as metadata, pass --map metadata.split=split"),
    "group": as_id,
    "category": as_name,
    "relevant": _as_grades,
    "relevant_sources": _as_grades,
    "evidence": as_texts,
    "passages": _as_passages,
    "evidence_match": _one_of(name_table({"phrase": "", "overlap": ""})),
    "expected_status": _one_of(name_table({"answered": "", "not_in_docs": "unanswerable"})),
    "expected_keywords": as_texts,
    "expected_entities": as_texts,
    "expected_labels": _as_expected_labels,
    "expected_value": plain,
    "reference_sql": as_name,
    "critical": as_flag,
    "twin_of": as_id,
    "twin_kind": as_name,
    "metadata": as_mapping,
}
