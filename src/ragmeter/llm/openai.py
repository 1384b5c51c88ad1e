"""Chat completions: OpenAI, compatible servers and Azure."""

import re
from typing import Any
from urllib.parse import quote, urlsplit

from ragmeter.config.provider import ProviderConfig
from ragmeter.llm.base import Api, Completion, Finish, Json, Prompt, total
from ragmeter.records.response import Usage
from ragmeter.text.safe import Secrets

_REASONING_MODEL = re.compile(r"(?:^|[/:])(?:o\d|gpt-[5-9](?!.*-chat))")
_FINISH: dict[str, Finish] = {"length": "length", "content_filter": "content_filter"}


class OpenAI(Api):
    default_url = "https://api.openai.com/v1"

    def __init__(self, config: ProviderConfig, secrets: Secrets) -> None:
        super().__init__(config, secrets)
        # Another server gets OpenAI's key only if api_key_env names it.
        if urlsplit(self.base_url).hostname == "api.openai.com":
            self.key_variable = "OPENAI_API_KEY"

    def url(self) -> str:
        return self.at("/chat/completions")

    def body(self, prompt: Prompt) -> Json:
        reasoning_model = bool(_REASONING_MODEL.search(self.config.model))
        effort = self.config.body.get("reasoning_effort", "on" if reasoning_model else "none")
        # Compatible servers know the old name, and OpenAI's reasoning models only the new one.
        limit = "max_completion_tokens" if reasoning_model or self.key_variable else "max_tokens"
        schema = {"name": "reply", "strict": True, "schema": prompt.schema}
        return {
            "model": self.config.model,
            "messages": prompt.messages(),
            limit: self.config.max_output_tokens,
            "temperature": self.temperature(allowed=effort == "none"),
            "seed": prompt.seed,
            "response_format": prompt.schema and {"type": "json_schema", "json_schema": schema},
        }

    def read(self, reply: Any) -> Completion:
        choice, usage = reply["choices"][0], reply.get("usage") or {}
        message = choice.get("message") or {}
        text = message.get("content") or message.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        finish = "content_filter" if message.get("refusal") else choice.get("finish_reason")
        details = usage.get("completion_tokens_details") or {}
        return Completion(
            text,
            _FINISH.get(finish, "stop"),
            Usage(
                total(usage.get("prompt_tokens")),
                total(usage.get("completion_tokens")),
                total(details.get("reasoning_tokens")),
            ),
        )


class Azure(OpenAI):
    """`model` is the name of the deployment."""

    key_variable = "AZURE_OPENAI_API_KEY"

    def url(self) -> str:
        path = f"/openai/deployments/{quote(self.config.model, safe='')}/chat/completions"
        return self.at(path, f"api-version={quote(self.config.api_version or '2024-10-21')}")

    def headers(self, content: bytes) -> dict[str, str]:
        return {"api-key": self.key}
