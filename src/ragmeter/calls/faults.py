"""What a server's error means: its cause, whether to try again, and how long to wait."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import responses
from time import time
from typing import Any

from ragmeter.calls.bodies import excerpt, parse_json
from ragmeter.errors import CallError

_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
# An empty account, a spending cap or a day's quota. Most come as a 429, but no short wait helps.
_USED_UP = re.compile(
    r"insufficient.(?:quota|credit|balance)|spend(?:ing)?.(?:limit|cap)|billing.(?:hard.limit|error)"
    r"|credit balance|API usage limits|quotaId': '\w*PerDay|(?:tokens|requests|models).per.day",
    re.IGNORECASE,
)
# The statuses of the errors that are known by a name.
_NAMED = {"rate_limit": 429, "overloaded": 529, "server_error": 500}


def status_fault(status: int, headers: Mapping[str, str], content: bytes) -> CallError:
    """Return the error for a status, with the server's own explanation and its wait."""
    raw = _parsed(content)
    message = f"HTTP {status} {responses.get(status, '')}".rstrip()
    if 300 <= status < 400:
        place = re.sub(r"[?#].*|(?<=//)[^/]*@", "", headers.get("Location", "")) or "nowhere"
        message += f": a redirect to {place}, which is not followed"
    elif explanation := server_message(raw):
        message += f": {explanation}"
    return _fault(message, status, headers, raw)


def reported_fault(service: str, problem: Any, raw: Any) -> CallError:
    """Return the error that a reply with status 200 holds, as it would be with its own status.

    Gateways and streams report so what goes wrong after their headers are sent.
    """
    fields = problem if isinstance(problem, dict) else {}
    names = f"{fields.get('code')} {fields.get('type')}"
    status = next((status for name, status in _NAMED.items() if name in names), None)
    if re.fullmatch(r"[45]\d\d", str(fields.get("code"))):
        status = int(fields["code"])
    message = f"{service} reported an error: {server_message(problem) or problem}"
    error = _fault(message, status, {}, problem) if status else CallError(message)
    error.raw = raw
    return error


def _fault(message: str, status: int, headers: Mapping[str, str], raw: Any) -> CallError:
    wait_s = _retry_after(headers, raw, status)
    # A day's quota that refills as it goes says when it has room again.
    is_used_up = 400 <= status < 500 and _USED_UP.search(repr(raw)) and "Retry-After" not in headers
    is_passing = status in (408, 425, 429) or (status >= 500 and status not in (501, 505))
    advised = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), is_passing)
    retryable = advised and not is_used_up and "insufficient_quota" not in repr(raw)
    error = CallError(
        message, raw=raw, retryable=retryable, retry_after_s=wait_s if retryable else None
    )
    error.status = status
    error.lasting = not retryable and bool(is_used_up or is_passing or status in range(401, 405))
    return error


def _parsed(content: bytes) -> Any:
    try:
        return parse_json(content)
    except CallError:
        return excerpt(content)


def server_message(raw: Any) -> str:
    """Return the explanation in an error's body, wherever the common services put it."""
    if isinstance(raw, list):
        return server_message(raw[0]) if raw else ""
    if isinstance(raw, dict):
        keys = ("error", "message", "Message", "detail", "msg")
        own = next(filter(None, (server_message(raw.get(key)) for key in keys)), "")
        return ": ".join(filter(None, [own, _relayed_message(raw.get("metadata"))]))
    if not isinstance(raw, str):
        return ""
    return "an HTML page" if raw.lstrip().startswith("<") else raw.strip()


def _relayed_message(metadata: Any) -> str:
    """OpenRouter passes on its provider's whole reply, as data or as text."""
    relayed = metadata.get("raw") if isinstance(metadata, dict) else None
    return server_message(_parsed(relayed.encode()) if isinstance(relayed, str) else relayed)


def _retry_after(headers: Mapping[str, str], raw: Any, status: int) -> float | None:
    for name, unit in (("retry-after-ms", "ms"), ("Retry-After", "s")):
        if found := _DURATION.fullmatch(headers.get(name, "").strip() + unit):
            return float(found[1]) * _SECONDS[found[2]]
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(headers.get("Retry-After", "")).timestamp() - time(), 0)
    if status != 429:
        return None
    waits = [  # OpenAI tells when each limit is whole again, and Gemini puts the wait in the body.
        headers.get(f"x-ratelimit-reset-{limit}", "")
        for limit in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{limit}", "0") == "0"
    ]
    waits += re.findall(r"'retryDelay': '([^']+)'", repr(raw))
    seconds = [sum(float(n) * _SECONDS[u] for n, u in _DURATION.findall(wait)) for wait in waits]
    return max(seconds, default=0) or None
