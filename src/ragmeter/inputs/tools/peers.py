"""The small shapes: ragas's and LlamaIndex's data sets, and Azure's ranked documents."""

from typing import Any

from ragmeter.inputs.reading import Place, Reading, Rows
from ragmeter.inputs.tools.parts import Shape, dig, keys_by_name
from ragmeter.parsing.values import as_list, as_mapping, as_number

# These need no more than their column names. They are recognised so that the summary can say so.
_FLAT = {"user_input": "ragas", "ground_truths": "ragas", "query_by": "LlamaIndex"}


def recognise(row: dict[Any, Any], reading: Reading) -> Shape | None:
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
