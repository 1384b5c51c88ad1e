"""Reviews as JSON."""

import json
from pathlib import Path

from ragmeter.errors import InputError
from ragmeter.parsing.limits import TOO_DEEP
from ragmeter.store.reviews.document import REVIEW_FORMAT, Document, check_format

_INSTRUCTIONS = (
    'In each review, replace null under "judgments" with true, false or "unsure". The rubric says '
    "what each criterion asks. The order is random, so work from the top and stop anywhere."
)


def parse(text: str, path: Path) -> Document:
    try:
        head = json.loads(text)  # unlike msgspec, it tells the line of a mistake
    except json.JSONDecodeError as error:
        found = text[error.pos : error.pos + 20].partition("\n")[0]
        cause = f"this is not valid JSON: {error.msg.removesuffix(' at').lower()} at {found!r}."
        raise InputError(path, f"line {error.lineno}", cause) from None
    except RecursionError:
        raise InputError(path, None, f"{TOO_DEEP}.") from None
    except ValueError:
        raise InputError(path, None, "a number has too many digits.") from None
    head = head if isinstance(head, dict) else {"reviews": head}
    check_format(head.pop("format", None), path)
    head.pop("instructions", None)
    entries = head.pop("reviews", None)
    if not isinstance(entries, list):
        raise InputError(path, None, 'must be an object with a list under "reviews".')
    return Document(path, head, entries, [f"review {n}" for n in range(1, len(entries) + 1)])


def render(document: Document) -> bytes:
    head = {key: value for key, value in document.head.items() if value is not None}
    whole = {"format": REVIEW_FORMAT, "instructions": _INSTRUCTIONS, **head}
    text = json.dumps(whole | {"reviews": document.entries}, ensure_ascii=False, indent=2)
    return f"{text}\n".encode(errors="backslashreplace")
