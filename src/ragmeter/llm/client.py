"""One way to call any provider: checked first, paced, timed, and retried only when told to."""

import asyncio
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from msgspec import json
from msgspec.structs import replace

from ragmeter.calls.pacer import Pacer, hold_for
from ragmeter.config.provider import ProviderConfig
from ragmeter.errors import CallError, UnavailableError
from ragmeter.llm.anthropic import Anthropic
from ragmeter.llm.base import Api, Completion, Json, Prompt, estimate_tokens, present
from ragmeter.llm.bedrock import Bedrock
from ragmeter.llm.gemini import Gemini
from ragmeter.llm.ollama import Ollama
from ragmeter.llm.openai import Azure, OpenAI
from ragmeter.records.response import Usage
from ragmeter.text.safe import Secrets, one_line, public_url

_APIS: dict[str, type[Api]] = {
    "ollama": Ollama,
    "openai": OpenAI,
    "azure": Azure,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "bedrock": Bedrock,
}


class Provider:
    """A configured model. Making one is offline; then `check`, use and `close` it on one loop.

    The key is added to `secrets`, and replies come back with every secret hidden.
    """

    def __init__(self, config: ProviderConfig, secrets: Secrets) -> None:
        from ragmeter.calls.http import HttpClient

        self.config, self._secrets = config, secrets
        self._api = _APIS[config.provider](config, secrets)
        self._http = HttpClient(secrets)
        self._pacer = Pacer(
            self._api.base_url, config.requests_per_minute, config.tokens_per_minute
        )

    async def check(self) -> dict[str, str]:
        """Check the credentials and, on Ollama, the model. Return {name: digest} if it has one."""
        await self._api.check(self._http)
        digest = self._api.digest
        return {self._secrets.hide(f"ollama/{self.config.model}"): digest} if digest else {}

    def request(self, prompt: Prompt) -> Json:
        """Return the body that `complete` sends for this prompt."""
        omit = self.config.omit
        prompt = replace(
            prompt,
            seed=None if prompt.seed is None or "seed" in omit else prompt.seed % 2**31,
            schema=None if "schema" in omit else prompt.schema,
        )
        return _merged(present(self._api.body(prompt)), self.config.body)

    def identity(self, prompt: Prompt) -> list[Any]:
        """Return all that decides a reply, for a cache key. Call `check` first."""
        weights = self._api.digest or public_url(self._api.url())
        return [self.config.provider, self.config.model, weights, self.request(prompt)]

    async def complete(
        self, prompt: Prompt, before_sending: Callable[[float], object] | None = None
    ) -> Completion:
        """Return the reply, also a cut-off or refused one, or raise CallError.

        `before_sending` gets the milliseconds waited for each attempt, and may raise to prevent it.
        """
        body, estimate = self.request(prompt), estimate_tokens(prompt.text)
        attempt, pause_s, wait_ms = 0, 0.0, 0.0
        while True:
            waited_ms = (pause_s + await self._pacer.acquire(estimate)) * 1000
            wait_ms += waited_ms
            if before_sending is not None:
                before_sending(waited_ms)
            start = perf_counter()
            try:
                reply = await self._api.send(self._http, prompt, body)
                break
            except CallError as error:
                error.raw = self._secrets.hide_in(error.raw)
                pause_s = self._back_off(error, attempt)
                if not error.retryable or attempt == self.config.retries:
                    raise
            await asyncio.sleep(pause_s)
            attempt += 1
        latency_ms = (perf_counter() - start) * 1000
        completion = self.read(self._secrets.hide_in(reply))
        if usage := completion.usage:
            self._pacer.charge((usage.input_tokens or 0) + (usage.output_tokens or 0) - estimate)
        return replace(completion, latency_ms=latency_ms, wait_ms=wait_ms)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return a unit vector for each text, from one call. Too long a text is a CallError."""
        if not isinstance(self._api, Ollama):
            raise UnavailableError('Embeddings need provider = "ollama".')
        await self._pacer.acquire(sum(map(estimate_tokens, texts)))
        return await self._api.embed(self._http, texts)

    async def close(self) -> None:
        self._pacer.close()
        await self._http.close()

    def _back_off(self, error: CallError, attempt: int) -> float:
        """Hold every caller if the server is over its limit. Return this call's own pause."""
        pause_s = min(2.0**attempt, 30)
        if (hold_s := hold_for(error, pause_s)) is None:
            return pause_s
        self._pacer.hold(hold_s)
        return 0.0

    def read(self, reply: Any) -> Completion:
        """Read a reply as it came, such as the saved `raw` of a completion."""
        try:
            completion = self._api.read(reply)
            if isinstance(completion.text, str):
                usage = None if completion.usage == Usage() else completion.usage
                return replace(completion, usage=usage, raw=reply)
        except CallError as error:
            raise CallError(str(error), raw=reply) from None
        except (LookupError, TypeError, AttributeError):
            pass
        if isinstance(reply, dict) and reply.get("error"):
            said = one_line(json.encode(reply["error"]).decode(), 300)
            raise CallError(f"{self.config.provider} reports an error: {said}", raw=reply)
        raise CallError(f"the reply is not in the format of {self.config.provider}", raw=reply)


def _merged(base: Json, extra: Json) -> Json:
    merged = dict(base)
    for key, value in extra.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged
