"""Anthropic's messages API."""

import re
from typing import Any

from ragmeter.llm.base import Api, Completion, Finish, Json, Prompt, total
from ragmeter.records.response import Usage

# Opus 4.7 and later, and every model from generation 5 on, reject a temperature.
FIXED_TEMPERATURE = re.compile(r"claude-(?:opus-4[-.][7-9]|[a-z]+-[5-9])\b")
_FINISH: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class Anthropic(Api):
    default_url = "https://api.anthropic.com"
    key_variable = "ANTHROPIC_API_KEY"

    def url(self) -> str:
        return self.at("/v1/messages")

    def headers(self, content: bytes) -> dict[str, str]:
        return {"x-api-key": self.key, "anthropic-version": "2023-06-01"}

    def body(self, prompt: Prompt) -> Json:
        fixed = FIXED_TEMPERATURE.search(self.config.model) or "thinking" in self.config.body
        output = {"format": {"type": "json_schema", "schema": prompt.schema}}
        return {
            "model": self.config.model,
            "system": prompt.system or None,
            "messages": [{"role": turn.role, "content": turn.content} for turn in prompt.turns()],
            "max_tokens": self.config.max_output_tokens,
            "temperature": self.temperature(allowed=not fixed),
            "output_config": prompt.schema and output,
        }

    def read(self, reply: Any) -> Completion:
        usage = reply.get("usage") or {}
        inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return Completion(
            "".join(block["text"] for block in reply["content"] if block["type"] == "text"),
            _FINISH.get(reply.get("stop_reason"), "stop"),
            Usage(
                total(*map(usage.get, inputs)),
                total(usage.get("output_tokens")),
                total((usage.get("output_tokens_details") or {}).get("thinking_tokens")),
            ),
        )
