"""A target behind any JSON API, and what it shares with the other targets behind HTTP."""

import re
from typing import Any

import msgspec

from ragmeter.calls.http import HttpClient
from ragmeter.config.root import Config
from ragmeter.config.target import HttpConfig
from ragmeter.errors import CallError, InputError
from ragmeter.records.response import Response
from ragmeter.records.target import Ask, Reply, Target
from ragmeter.targets.paths import mapped_fields, read_response, with_extra

_SLOT = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")


class RemoteTarget(Target):
    """A target that works on another machine, so that scoring here does not slow it down."""

    in_process = False

    def __init__(self, config: Config, url: str) -> None:
        self.service = url
        self.secrets = config.secrets
        self.client = HttpClient(config.secrets)

    async def close(self) -> None:
        await self.client.close()


class HttpTarget(RemoteTarget):
    def __init__(self, config: Config, settings: HttpConfig) -> None:
        super().__init__(config, settings.url)
        self._settings = settings
        if settings.body is not None:
            slots = set(_SLOT.findall(msgspec.json.encode(settings.body).decode()))
            for name in sorted(slots - {"question", "history", "messages", *settings.metadata}):
                cause = f'{{{{{name}}}}} is not sent to the target. Add "{name}" to metadata.'
                raise InputError(config.origin, "target.body", cause)
            if not slots & {"question", "messages"}:
                raise InputError(config.origin, "target.body", "has no {{question}} in it.")

    def request(self, ask: Ask) -> Any:
        if self._settings.body is None:
            return super().request(ask)
        history = msgspec.to_builtins(ask.history)
        messages = [*history, {"role": "user", "content": ask.question}]
        values = {"question": ask.question, "history": history, "messages": messages}
        return _fill(self._settings.body, ask.metadata | values)

    async def call(self, ask: Ask) -> Reply:
        settings = self._settings
        raw = await self.client.post(
            settings.url, self.request(ask), settings.headers, settings.timeout_s
        )
        if not settings.fields:
            return Reply(read_response(raw, raw, self.secrets), raw)
        given = raw if isinstance(raw, dict) else {}
        fields = {key: value for key, value in given.items() if key in Response.__struct_fields__}
        if fields.get("error"):
            raise CallError(f"the target reported an error: {fields['error']}", raw=raw)
        fields |= mapped_fields(raw, settings.fields)
        fields = with_extra(fields, given, settings.fields.values())
        return Reply(read_response(fields, raw, self.secrets), raw)


def _fill(template: Any, values: dict[str, Any]) -> Any:
    """Fill the slots of parsed JSON in one pass, so that no question can alter its structure."""
    if isinstance(template, dict):
        return {key: _fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _SLOT.fullmatch(template):
        return values.get(whole[1])
    return _SLOT.sub(lambda slot: _as_text(values.get(slot[1], "")), template)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
