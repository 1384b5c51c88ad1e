"""Amazon Bedrock's RAG evaluation files: prompts, collected answers, and job results."""

from typing import Any

from ragmeter.inputs.reading import Place, Reading, Rows
from ragmeter.inputs.tools.conversations import turn_rows
from ragmeter.inputs.tools.parts import Shape, dig, objects
from ragmeter.parsing.values import as_text, plain


def recognise(row: dict[Any, Any], reading: Reading) -> Shape | None:
    if "conversationTurns" not in row:
        return None
    reading.notes.shape = "Bedrock"
    return _conversation


def _conversation(place: Place, row: dict[Any, Any], reading: Reading) -> Rows:
    outer = dict(row)
    exchanges: list[dict[str, Any]] = []
    history: list[dict[str, str]] = []
    for turn in objects(plain(outer.pop("conversationTurns")), "conversationTurns"):
        asked = turn.get("inputRecord") or turn
        question, answer = _text(dig(asked, "prompt")), as_text(dig(turn, "output", "text"))
        references = [
            _text(one) for one in objects(dig(asked, "referenceResponses"), "referenceResponses")
        ]
        gold = [_text(one) for one in objects(dig(asked, "referenceContexts"), "referenceContexts")]
        labels = {"references": references, "reference_contexts": gold}
        response = {"answer": answer, "contexts": _contexts(turn.get("output"))}
        exchanges.append({"question": question, "history": list(history), **labels, **response})
        history.append({"role": "user", "content": question})
        if said := answer or next(iter(references), None):
            history.append({"role": "assistant", "content": said})
    if not exchanges:
        raise ValueError('"conversationTurns" is empty')
    yield from turn_rows(place, outer, exchanges, reading)


def _text(message: object) -> str:
    content = dig(message, "content")
    parts = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, (as_text(dig(part, "text")) for part in parts)))


def _contexts(output: object) -> list[dict[str, Any]] | None:
    found = dig(output, "retrievedPassages") or dig(output, "retrievedResults")
    if found is None:
        return None
    return [
        {
            "text": _text(result),
            "id": result.get("name"),
            "source": dig(result, "location", "s3Location", "uri"),
            "score": result.get("score"),
            "metadata": result.get("metadata"),
        }
        for result in objects(dig(found, "retrievalResults"), "retrievalResults")
    ]
