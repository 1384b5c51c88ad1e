"""A target behind any JSON API, and what it shares with the other targets behind HTTP."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from ragmeter.calls.bodies import Piece, parse_json
from ragmeter.calls.http import HttpClient
from ragmeter.config.root import Config
from ragmeter.config.target import HttpConfig, RemoteConfig
from ragmeter.errors import CallError, InputError
from ragmeter.parsing.fields import follow
from ragmeter.records.response import Response, Session
from ragmeter.records.target import Ask, Reply, Target
from ragmeter.targets import streams
from ragmeter.targets.paths import Finder, mapped_fields, read_response, with_extra
from ragmeter.targets.templates import (
    checked_slots,
    filled_body,
    filled_headers,
    filled_url,
    slot_values,
)


class UnexpectedStreamError(CallError):
    """The reply is a stream, and the config does not say so. `raw` holds its events."""


class RemoteTarget(Target):
    """A target that works on another machine, so that scoring here does not slow it down.

    `templates` holds the keys of its table, besides the headers, that may have slots.
    """

    in_process = False

    def __init__(
        self, config: Config, settings: RemoteConfig, url: str, templates: Mapping[str, Any]
    ) -> None:
        self.service = url
        self.secrets = config.secrets
        self.client = HttpClient(config.secrets)
        parts = {**templates, "headers": settings.headers}
        self.slots = checked_slots(config.origin, parts, settings.metadata)
        self.takes_session = "session" in self.slots and "session" not in settings.metadata

    async def close(self) -> None:
        await self.client.close()


class HttpTarget(RemoteTarget):
    def __init__(self, config: Config, settings: HttpConfig) -> None:
        templates = {"url": settings.url, "body": settings.body}
        super().__init__(config, settings, settings.url, templates)
        self._settings = settings
        self._paths = {name: path for name, path in settings.fields.items() if name != "session"}
        self._session_path = settings.fields.get("session")
        self.makes_session = bool(self._session_path)
        self.takes_history = bool(self.slots & {"history", "messages"}) or (
            settings.body is None and not self.takes_session
        )
        if settings.body is not None and not self.slots & {"question", "messages"}:
            raise InputError(config.origin, "target.body", "has no {{question}} in it.")
        if self.makes_session and not self.takes_session:
            cause = "is never sent back. Put {{session}} in the body, the URL or a header."
            raise InputError(config.origin, "target.fields.session", cause)

    def memory_warnings(self, *, has_history: bool, has_turns: bool) -> list[str]:
        warnings = []
        if has_history and not self.takes_history and self._settings.body is not None:
            warnings.append(
                "Cases have a history, but target.body has no {{history}} or {{messages}}, so "
                "their questions are asked without it."
            )
        if has_turns and not self.takes_history and "session" not in self.slots:
            warnings.append(
                "Cases have turns, but the request has no {{history}}, {{messages}} or "
                "{{session}}, so each turn is asked alone."
            )
        return warnings

    def request(self, ask: Ask) -> Any:
        if self._settings.body is not None:
            return filled_body(self._settings.body, slot_values(ask))
        is_remembered = ask.is_follow_up and not self.takes_history
        return super().request(replace(ask, history=[]) if is_remembered else ask)

    async def call(self, ask: Ask) -> Reply:
        settings, values = self._settings, slot_values(ask)
        if self.makes_session and ask.is_follow_up and ask.session is None:
            place = f'"{self._session_path}" (fields.session)'
            raise CallError(f"not asked, because no earlier reply had a thread's id at {place}")
        request = (
            filled_url(settings.url, values),
            self.request(ask),
            filled_headers(settings.headers, values),
            settings.timeout_s,
        )
        if settings.stream:
            return self.read_stream(await self.client.post_pieces(*request, streams.read_events))
        return self._read_whole(await self.client.post_pieces(*request, _parse_whole))

    def _read_whole(self, raw: Any) -> Reply:
        def find(_field: str, path: str) -> Any:
            return follow(raw, path)

        return Reply(self._response(raw, raw, find), raw, self._session(find))

    def read_stream(self, events: Sequence[streams.Event]) -> Reply:
        find = partial(streams.field_at, events)
        raw = streams.to_save(events, self.secrets)
        try:
            response = self._response(streams.as_one_reply(events, self._paths), raw, find)
        except CallError as error:
            error.raw = raw
            raise
        if (first_ms := streams.first_token_ms(events, self._paths.get("answer"))) is not None:
            response = replace(response, timings={"first_token": first_ms} | response.timings)
        if self._paths.get("finish_reason") and response.finish_reason is None:
            response = replace(response, finish_reason="cut_off")
        return Reply(response, raw, self._session(find))

    def _response(self, reply: Any, raw: Any, find: Finder) -> Response:
        if not self._paths:
            return read_response(reply, raw, self.secrets)
        given = reply if isinstance(reply, dict) else {}
        fields = {key: value for key, value in given.items() if key in Response.__struct_fields__}
        if fields.get("error"):
            raise CallError(f"the target reported an error: {fields['error']}", raw=raw)
        fields |= mapped_fields(reply, self._paths, find)
        fields = with_extra(fields, given, map(streams.inner_path, self._settings.fields.values()))
        return read_response(fields, raw, self.secrets)

    def _session(self, find: Finder) -> Session | None:
        found = find("session", self._session_path) if self._session_path else None
        return found if type(found) in (str, int) and found != "" else None


def _parse_whole(pieces: Sequence[Piece]) -> Any:
    try:
        return parse_json(b"".join(piece.content for piece in pieces))
    except CallError as error:
        try:
            events = streams.read_events(pieces)
        except CallError:
            raise error from None
    raise UnexpectedStreamError(
        "the reply is a stream of events, not JSON. Set stream = true "
        "(`ragmeter doctor` writes the config)",
        raw=[event.data for event in events],
    )
