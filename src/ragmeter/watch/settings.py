"""What to watch and how, checked before anything is opened."""

import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ragmeter.config.root import Config
from ragmeter.errors import InputError
from ragmeter.metrics.base import FieldsPresent, Metric
from ragmeter.metrics.registry import MetricSelection, choose, find_metric, require_metric
from ragmeter.records.case import Case
from ragmeter.records.response import Response

TOKEN_VARIABLE = "RAGMETER_WATCH_TOKEN"

_LEAST_TOKEN_LENGTH = 8
# The fields that traffic can have.
_ASKED = Case("?", id="id", group="session", metadata={"": ""})
_ANSWERED = Response("", [], [], status="", source_ids=[], steps=[])


@dataclass(frozen=True)
class ListenAddress:
    host: str
    port: int
    token: str | None = field(repr=False)


@dataclass(frozen=True)
class WatchSettings:
    """`path` is a file or folder to follow. Windows older than `keep_s` are deleted."""

    out: Path
    address: ListenAddress | None
    path: Path | None
    window_s: float
    sample: float
    keep_s: float | None
    mask: bool
    scheduler: str | None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def listen_address(text: str) -> ListenAddress:
    """Read PORT or HOST:PORT, and refuse an address that others can reach if there is no token."""
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and int(port) < 1 << 16):
        raise InputError("--listen", None, f'"{text}" is not PORT or HOST:PORT, such as 4318.')
    host, token = host.strip("[]") or "127.0.0.1", os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and len(token) < _LEAST_TOKEN_LENGTH:
        raise InputError(TOKEN_VARIABLE, None, f"needs {_LEAST_TOKEN_LENGTH} characters or more.")
    if not token and not is_loopback(host):
        cause = f"other machines can reach {host}, so it needs a token. Set {TOKEN_VARIABLE}."
        raise InputError("--listen", None, cause)
    return ListenAddress(host, int(port), token or None)


def choose_live(
    config: Config, named: list[str] | None, *, has_labels: bool
) -> tuple[MetricSelection, list[str]]:
    """Choose the metrics for traffic, and say which of the config's were left out.

    A config is usually written for a golden set, so only a metric in `named` is refused.
    """
    present = FieldsPresent()
    present.add_cases([_ASKED])
    present.add_responses([_ANSWERED])

    def why_not(metric: Metric | None, allow_labels: bool = False) -> str | None:
        if metric is None:
            return None
        if metric.paid:
            return "calls a judge, which is for `ragmeter replay` on a sealed window"
        needs = [need for need in metric.needs if need.is_on_case and not allow_labels]
        return None if all(map(present.could_meet, needs)) else "needs labels, and traces have none"

    for name in named or ():
        if cause := why_not(require_metric(name, config), has_labels):
            raise InputError("--metrics", None, f"{name} {cause}.")
    configured = dict.fromkeys([*(config.metrics or ()), *config.checks])
    unfit = [
        name
        for name in configured
        if name not in (named or ()) and why_not(find_metric(name, config))
    ]
    fitting = replace(
        config,
        metrics=[name for name in config.metrics or () if name not in unfit] or None,
        checks={name: bar for name, bar in config.checks.items() if name not in unfit},
    )
    return choose(fitting, present), unfit
