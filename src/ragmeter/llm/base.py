"""What goes to a model, what comes back, and what each API must define."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal
from urllib.parse import urlsplit

from msgspec import Struct, json

from ragmeter.config.provider import ProviderConfig
from ragmeter.errors import UnavailableError
from ragmeter.records.case import Turn
from ragmeter.records.response import Usage
from ragmeter.text.safe import Secrets

if TYPE_CHECKING:
    from ragmeter.calls.http import HttpClient

Json = dict[str, Any]
Finish = Literal["stop", "length", "content_filter"]


class Prompt(Struct, frozen=True, kw_only=True):
    """One request. `history` comes between `system` and `user`.

    Build each object in `schema` with `strict_object`. Providers may ignore the schema, so check
    what comes back.
    """

    user: str
    system: str = ""
    history: list[Turn] = []
    schema: Json | None = None
    seed: int | None = None

    @property
    def text(self) -> str:
        return "\n".join([self.system, *(turn.content for turn in self.history), self.user])

    def turns(self) -> list[Turn]:
        """Return the conversation for APIs that know only the roles user and assistant."""
        earlier = [
            Turn("assistant" if turn.role == "assistant" else "user", turn.content)
            for turn in self.history
        ]
        return [*earlier, Turn("user", self.user)]

    def messages(self) -> list[Json]:
        """Return the system text and the conversation as chat messages."""
        turns = self.turns()
        if self.system:
            turns.insert(0, Turn("system", self.system))
        return [{"role": turn.role, "content": turn.content} for turn in turns]


class Completion(Struct, frozen=True):
    """A model's reply, without its thinking. "content_filter" also stands for a refusal."""

    text: str
    finish_reason: Finish = "stop"
    usage: Usage | None = None
    raw: Any = None


def estimate_tokens(text: str) -> int:
    """Guess a text's tokens without a tokeniser: one for four bytes."""
    return len(text.encode(errors="replace")) // 4 + 1


def strict_object(properties: Json) -> Json:
    """Return the schema of an object with just these properties, as every provider accepts it."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def total(*counts: Any) -> int | None:
    """Add token counts. The sum is unknown when the first one is."""
    known = [count if type(count) is int and count >= 0 else None for count in counts]
    return None if known[0] is None else sum(count or 0 for count in known)


def present(settings: Json) -> Json:
    """Drop the keys that hold None."""
    return {key: value for key, value in settings.items() if value is not None}


@lru_cache(maxsize=64)
def _address(base_url: str, path: str, query: str) -> str:
    base = urlsplit(base_url)
    root = base.path.rstrip("/").removesuffix("/" + path.split("/")[1])
    queries = "&".join(filter(None, [base.query, query]))
    return base._replace(path=root + path, query=queries).geturl()


class Api(ABC):
    """One provider's wire format. The constructor and `body` are offline."""

    default_url: ClassVar[str] = ""
    key_variable: str | None = None

    def __init__(self, config: ProviderConfig, secrets: Secrets) -> None:
        self.config, self.secrets = config, secrets
        self.base_url = config.base_url or self.default_url
        self.key = ""
        self.digest: str | None = None

    async def check(self, http: "HttpClient") -> None:
        """Raise UnavailableError unless calls can work. This spends nothing."""
        if variable := self.config.api_key_env or self.key_variable:
            self.key = os.environ.get(variable, "").strip()
            if not self.key:
                raise UnavailableError(
                    f"The {self.config.provider} provider needs a key, and the environment "
                    f"variable {variable} is not set."
                )
            self.secrets.add(self.key)

    @abstractmethod
    def url(self) -> str:
        """Return the address of a completion."""

    @abstractmethod
    def body(self, prompt: Prompt) -> Json:
        """Return the request. Keys that hold None are dropped."""

    @abstractmethod
    def read(self, reply: Any) -> Completion:
        """Read a reply. One of another shape may raise any LookupError or TypeError."""

    def headers(self, content: bytes) -> dict[str, str]:
        """Return the headers that authorise this request."""
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    async def send(self, http: "HttpClient", prompt: Prompt, body: Json) -> Any:
        """Make one attempt, and return the parsed reply."""
        content = json.encode(body)
        headers = {"Content-Type": "application/json", **self.headers(content)}
        return await http.post(self.url(), content, headers, self.config.timeout_s)

    async def embed(self, http: "HttpClient", texts: Sequence[str]) -> list[list[float]]:
        """Make one attempt, and return a vector for each text."""
        raise UnavailableError('Embeddings need provider = "ollama".')

    def at(self, path: str, query: str = "") -> str:
        """Return the address of a path. The base URL may already end in the path's first part."""
        return _address(self.base_url, path, query)

    def temperature(self, *, allowed: bool = True) -> float | None:
        """Return the configured temperature, or else 0 if the model takes one."""
        if "temperature" in self.config.omit:
            return None
        if self.config.temperature is None:
            return 0 if allowed else None
        return self.config.temperature
