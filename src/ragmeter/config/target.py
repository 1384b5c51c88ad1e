"""`[target]`: the system under test."""

import re
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from ragmeter.config.base import Concurrency, CountOrZero, Positive, Prices, Section, check_url
from ragmeter.records.case import Case
from ragmeter.records.response import Response, Usage

_OUTSIDE = ("http", "openai", "python")
_SENDABLE = ("id", "category")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class TargetConfig(Section, frozen=True, kw_only=True, tag_field="kind"):
    """The keys of every kind of target.

    `metadata` names the case fields that are sent with the question. `cache` reuses saved
    responses; an outside system then needs a `version`, since its address does not change with it.
    The expected tokens of one call, apart from the question, serve the plan's estimate only.
    """

    concurrency: Concurrency = 4
    timeout_s: Positive = 60.0
    retries: Annotated[int, Meta(ge=0, le=20)] = 0
    requests_per_minute: Positive | None = None
    metadata: list[str] = []
    prices: Prices | None = None
    expected_input_tokens: CountOrZero = 1000
    expected_output_tokens: CountOrZero = 200
    version: str | None = None
    cache: bool = False

    def __post_init__(self) -> None:
        for name in self.metadata:
            if name in Case.__struct_fields__ and name not in _SENDABLE:
                raise ValueError(f'metadata names "{name}", but labels never reach a target')
        if self.cache and self.version is None and self.kind in _OUTSIDE:
            raise ValueError(
                'cache = true needs a version, such as version = "${GIT_SHA}", because a '
                "redeployed system looks the same from here"
            )

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class RemoteConfig(TargetConfig, frozen=True, kw_only=True):
    """A target behind HTTP. `fields` maps a response field to its path in the reply."""

    headers: dict[str, str] = {}
    fields: dict[str, str] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
                raise ValueError(f"the header {name!r} holds a character that HTTP forbids")
        known = (*Response.__struct_fields__, *Usage.__struct_fields__)
        for name in self.fields:
            if name.partition(".")[0] not in known:
                raise ValueError(f'fields has "{name}", which is not one of {", ".join(known)}')


class HttpConfig(RemoteConfig, frozen=True, kw_only=True, tag="http"):
    """A JSON API. In `body`, `{{question}}`, `{{history}}` and `{{NAME}}` are filled in."""

    url: str
    body: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_url("url", self.url)


class OpenAIConfig(RemoteConfig, frozen=True, kw_only=True, tag="openai"):
    """A chat completions API that returns its contexts. `body` adds keys to each request."""

    base_url: str
    model: str
    api_key_env: str | None = None
    stream: bool = False
    system: str | None = None
    body: dict[str, Any] = {}
    require_contexts: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_url("base_url", self.base_url)


class PythonConfig(TargetConfig, frozen=True, kw_only=True, tag="python"):
    """A function, as "module:function". Calls run one at a time unless `concurrency` says more."""

    callable: str
    concurrency: Concurrency = 1


class MockConfig(TargetConfig, frozen=True, kw_only=True, tag="mock"):
    """Canned responses, found by case id or by question."""

    responses: Path
