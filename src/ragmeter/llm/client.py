"""One way to use any provider: checked first, and then one attempt at a time."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any

from msgspec import json
from msgspec.structs import replace

from ragmeter.calls.caller import Call, Caller
from ragmeter.calls.limits import Budget
from ragmeter.config.provider import API_CLASSES, ProviderConfig
from ragmeter.errors import CallError
from ragmeter.llm.base import Api, Completion, Json, Prompt, estimate_tokens, present
from ragmeter.records.response import Usage
from ragmeter.text.safe import Secrets, one_line, public_url


class Provider:
    """A configured model. Making one is offline; then `check`, use and `close` it on one loop.

    The key is added to `secrets`, and replies come back with every secret hidden.
    """

    def __init__(self, config: ProviderConfig, secrets: Secrets) -> None:
        from ragmeter.calls.http import HttpClient  # slow to import

        self.config, self._secrets = config, secrets
        self._api: Api = resolve_name(API_CLASSES[config.provider])(config, secrets)
        self._http = HttpClient(secrets)
        self.service = self._api.base_url

    def caller(self, budget: Budget) -> Caller:
        """Return a caller that paces and retries calls to this model as its config says."""
        return Caller(self.config, budget, self.service, self.config.tokens_per_minute)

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

    async def complete(self, prompt: Prompt) -> Completion:
        """Make one attempt. Return the reply, also a cut-off or refused one, or raise CallError."""
        try:
            reply = await self._api.send(self._http, prompt, self.request(prompt))
        except CallError as error:
            error.raw = self._secrets.hide_in(error.raw)
            raise
        return self.read(self._secrets.hide_in(reply))

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Make one attempt at a vector for each text. Too long a text is a CallError."""
        return await self._api.embed(self._http, texts)

    async def close(self) -> None:
        await self._http.close()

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


class CompletionCall(Call[Completion]):
    """A prompt, to be sent through the provider's caller."""

    def __init__(self, provider: Provider, prompt: Prompt) -> None:
        self._provider, self._prompt = provider, prompt
        self.expected_tokens = estimate_tokens(prompt.text)

    async def send(self) -> Completion:
        return await self._provider.complete(self._prompt)

    def usage(self, reply: Completion) -> Usage | None:
        return reply.usage


class EmbeddingCall(Call[list[list[float]]]):
    """Texts to embed, to be sent through the provider's caller."""

    def __init__(self, provider: Provider, texts: Sequence[str]) -> None:
        self._provider, self._texts = provider, texts
        self.expected_tokens = sum(map(estimate_tokens, texts))

    async def send(self) -> list[list[float]]:
        return await self._provider.embed(self._texts)


def _merged(base: Json, extra: Json) -> Json:
    merged = dict(base)
    for key, value in extra.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged
