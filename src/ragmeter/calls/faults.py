"""Naming what went wrong in an HTTP call, without any secret."""

import errno
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import responses
from time import time
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import aiohttp

from ragmeter.calls.bodies import excerpt, parse_json
from ragmeter.errors import CallError
from ragmeter.text.safe import Secrets, one_line, public_url

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|signature|password", re.IGNORECASE)
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_MESSAGE_LENGTH = 400


class StatusError(CallError):
    """The server answered, with a status other than 2xx."""

    status: int = 0


def status_fault(status: int, headers: Mapping[str, str], content: bytes) -> StatusError:
    """Return the error for a status, with the server's own explanation and its wait."""
    try:
        raw = parse_json(content)
    except CallError:
        raw = excerpt(content)
    message = f"HTTP {status} {responses.get(status, '')}".rstrip()
    if 300 <= status < 400:
        place = re.sub(r"[?#].*|(?<=//)[^/]*@", "", headers.get("Location", "")) or "nowhere"
        message += f": a redirect to {place}, which is not followed"
    elif explanation := server_message(raw):
        message += f": {explanation}"
    # An empty account also answers 429, and waiting does not refill it.
    retryable = status in (408, 425, 429) or (status >= 500 and status not in (501, 505))
    retryable = retryable and b"insufficient_quota" not in content
    wait = _retry_after(headers, raw, status) if retryable else None
    error = StatusError(message, raw=raw, retryable=retryable, retry_after_s=wait)
    error.status = status
    return error


def server_message(raw: Any) -> str:
    """Return the explanation in an error's body, wherever the common services put it."""
    if isinstance(raw, list):
        return server_message(raw[0]) if raw else ""
    if isinstance(raw, dict):
        keys = ("error", "message", "Message", "detail", "msg")
        return next(filter(None, (server_message(raw.get(key)) for key in keys)), "")
    if not isinstance(raw, str):
        return ""
    return "an HTML page" if raw.lstrip().startswith("<") else raw.strip()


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


def connection_fault(error: Exception, timeout_s: float, *, replying: bool) -> CallError:
    """Return the error for a call that brought no whole reply."""
    if isinstance(error, aiohttp.ClientSSLError):
        return CallError(f"the TLS handshake failed ({error.os_error})")
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return CallError("the proxy named in the environment refused the call", retryable=True)
    if isinstance(error, aiohttp.ClientConnectorError):
        return CallError(_not_connected(error.os_error), retryable=True)
    if isinstance(error, TimeoutError):
        state = "the reply had not ended" if replying else "no reply"
        return CallError(f"timed out: {state} after {timeout_s:g} s", retryable=True)
    if isinstance(error, aiohttp.ClientPayloadError | aiohttp.ClientConnectionError | OSError):
        moment = "in the middle of the reply" if replying else "before a reply"
        return CallError(f"the connection was reset or closed {moment}", retryable=True)
    if isinstance(error, aiohttp.ClientResponseError):
        return CallError("the reply is not valid HTTP")
    if replying:
        return CallError("the reply's compression is damaged")
    return CallError("the address or a header is not valid, or both of them hold credentials")


def _not_connected(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return "the host name was not found"
    if error.errno == errno.ECONNREFUSED or "Connect call failed" in str(error):
        return "connection refused. Is the server running?"
    return f"could not connect ({error.strerror or error})"


def hide_secrets(
    error: CallError, url: str, headers: Mapping[str, str], known: Secrets
) -> CallError:
    """Put the address before the message, and hide every credential that the request held."""
    sent = Secrets()
    for name, value in headers.items():
        if _SECRET_HEADER.search(name):
            sent.add(value, value.rpartition(" ")[2])
    try:
        parts = urlsplit(url)
        sent.add(parts.query, unquote(parts.password or ""))
        sent.add(*(value for _, value in parse_qsl(parts.query)))
        place = public_url(url)
    except ValueError:
        place = "the address"
    error.args = (one_line(sent.hide(known.hide(f"{place}: {error}")), _MESSAGE_LENGTH),)
    error.raw = sent.hide_in(known.hide_in(error.raw))
    return error
