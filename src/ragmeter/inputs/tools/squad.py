"""SQuAD: nested in articles, or a row per question."""

from typing import Any

from ragmeter.inputs.reading import Place, Reading, Rows
from ragmeter.inputs.tools.parts import Shape, dig, objects
from ragmeter.parsing.values import as_mapping, as_texts


def recognise(row: dict[Any, Any], reading: Reading) -> Shape | None:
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
