"""Sending a run's series to a Prometheus Pushgateway."""

import re
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from urllib.parse import urlsplit

from ragmeter.calls.http import HttpClient
from ragmeter.engine.report import Report
from ragmeter.errors import InputError
from ragmeter.reports.prometheus import CONTENT_TYPE, LABELS, exposition, suite_of

_LABEL_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")
_TIMEOUT_S = 30.0


def group_of(report: Report, job: str, labels: Mapping[str, str]) -> dict[str, str]:
    """Return the labels under which the gateway keeps a push, until the next one replaces it."""
    for name in labels:
        if not _LABEL_NAME.fullmatch(name):
            cause = "is not a label's name: use letters, digits and _, and begin with a letter."
            raise InputError("--label", None, f"{name!r} {cause}")
        if name in (*LABELS, "job"):
            raise InputError("--label", None, f"ragmeter sets {name} itself. Choose another name.")
    if not job:
        raise InputError("--job", None, "cannot be empty.")
    return {"job": job, "suite": suite_of(report), **labels}


async def push(report: Report, url: str, group: Mapping[str, str], token: str | None) -> None:
    """Replace the group's series, so that a metric which is no longer scored goes away."""
    parts = urlsplit(url)
    # Base64 lets a value hold a slash. "=" stands for the empty value.
    path = "".join(
        f"/{name}@base64/{urlsafe_b64encode(value.encode()).decode() or '='}"
        for name, value in group.items()
    )
    root = parts.path.rstrip("/").removesuffix("/metrics")
    address = parts._replace(path=f"{root}/metrics{path}").geturl()
    headers = {"Content-Type": CONTENT_TYPE}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    body = exposition([report]).encode()
    client = HttpClient()
    try:
        await client.request("PUT", address, body, headers, _TIMEOUT_S)
    finally:
        await client.close()
