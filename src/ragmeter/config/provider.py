"""The keys that choose and limit a language model, wherever one is used."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from ragmeter.config.base import Concurrency, Count, Positive, Prices, Section, check_url

_DIGEST = re.compile(r"(sha256:)?[0-9a-f]{12,64}")


class ProviderConfig(Section, frozen=True, kw_only=True):
    """A model behind an API.

    `digest` pins an Ollama model and `context_window` caps its window. `omit` leaves out what a
    server rejects, and `body` adds keys to each request, such as `reasoning_effort` or `think`.
    """

    provider: Literal["ollama", "openai", "azure", "anthropic", "gemini", "bedrock"] = "ollama"
    model: Annotated[str, Meta(min_length=1)]
    base_url: str | None = None
    api_key_env: str | None = None
    api_version: str | None = None
    region: Annotated[str, Meta(pattern=r"^[a-z0-9-]+$")] | None = None
    digest: str | None = None
    context_window: Count | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_output_tokens: Count = 4096
    omit: list[Literal["temperature", "seed", "schema"]] = []
    body: dict[str, Any] = {}
    concurrency: Concurrency = 4
    timeout_s: Positive = 300.0
    retries: Annotated[int, Meta(ge=0, le=20)] = 0
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    prices: Prices | None = None

    def __post_init__(self) -> None:
        check_url("base_url", self.base_url)
        owners = {
            "digest": "ollama",
            "context_window": "ollama",
            "api_version": "azure",
            "region": "bedrock",
        }
        for key, owner in owners.items():
            if getattr(self, key) is not None and self.provider != owner:
                raise ValueError(f'{key} is only for provider = "{owner}"')
        if self.provider == "azure" and self.base_url is None:
            raise ValueError("azure needs base_url, such as https://NAME.openai.azure.com")
        if self.digest and "${" not in self.digest and not _DIGEST.fullmatch(self.digest):
            raise ValueError("digest must be 12 to 64 hex digits, as `ollama list` shows")
        if self.api_key_env is not None and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env must name an environment variable, not hold the key")
