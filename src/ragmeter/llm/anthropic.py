"""Anthropic's messages API."""

from typing import Any

from ragmeter.llm.base import Api, Completion, Json, Prompt, completion, usage_of


def thinks(settings: Any) -> bool:
    """Tell whether a request's settings turn Claude's thinking on, which fixes the temperature."""
    thinking = settings.get("thinking") if isinstance(settings, dict) else None
    return bool(thinking) and thinking != {"type": "disabled"}


class Anthropic(Api):
    default_url = "https://api.anthropic.com"
    key_variable = "ANTHROPIC_API_KEY"

    def url(self) -> str:
        return self.at("/v1/messages")

    def headers(self, content: bytes) -> dict[str, str]:
        return {"x-api-key": self.key, "anthropic-version": "2023-06-01"}

    def body(self, prompt: Prompt) -> Json:
        output = {"format": {"type": "json_schema", "schema": prompt.schema}}
        return {
            "model": self.config.model,
            "system": prompt.system or None,
            "messages": [{"role": turn.role, "content": turn.content} for turn in prompt.turns()],
            "max_tokens": self.max_tokens(),
            "temperature": self.temperature(allowed=False if thinks(self.config.body) else None),
            "output_config": prompt.schema and output,
        }

    def read(self, reply: Any) -> Completion:
        text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
        return completion(text, reply.get("stop_reason"), usage_of(reply.get("usage")))
