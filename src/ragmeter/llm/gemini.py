"""Gemini's generateContent API."""

from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from ragmeter.llm.base import Api, Completion, Json, Prompt, completion, present, total
from ragmeter.records.response import Usage


class Gemini(Api):
    default_url = "https://generativelanguage.googleapis.com"
    key_variable = "GEMINI_API_KEY"

    def url(self) -> str:
        model = quote(self.config.model.removeprefix("models/"), safe="")
        return self.at(f"/v1beta/models/{model}:generateContent")

    def headers(self, content: bytes) -> dict[str, str]:
        return {"x-goog-api-key": self.key}

    def body(self, prompt: Prompt) -> Json:
        roles = {"user": "user", "assistant": "model"}
        settings = {
            "maxOutputTokens": self.max_tokens(),
            "temperature": self.temperature(),
            "seed": prompt.seed,
            "responseMimeType": prompt.schema and "application/json",
            "responseJsonSchema": prompt.schema,
        }
        return {
            "systemInstruction": {"parts": [{"text": prompt.system}]} if prompt.system else None,
            "contents": [
                {"role": roles[turn.role], "parts": [{"text": turn.content}]}
                for turn in prompt.turns()
            ],
            "generationConfig": present(settings),
        }

    def read(self, reply: Any) -> Completion:
        counts = reply.get("usageMetadata") or {}
        thoughts = counts.get("thoughtsTokenCount")
        # Gemini leaves out a count of zero.
        answer = counts.get("candidatesTokenCount", 0 if counts else None)
        usage = Usage(
            total(counts.get("promptTokenCount"), counts.get("toolUsePromptTokenCount")),
            total(answer, thoughts),
            total(thoughts),
            cached_tokens=total(counts.get("cachedContentTokenCount")) or None,
        )
        if not reply.get("candidates") and reply["promptFeedback"]:
            return Completion("", "content_filter", usage)
        candidate = reply["candidates"][0]
        parts = (candidate.get("content") or {}).get("parts") or []
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        reason = candidate.get("finishReason") or "STOP"
        read = completion(text, reason, usage)
        if read.finish_reason == "stop" and reason != "STOP":  # Gemini has no other good ending
            return replace(read, finish_reason="error")
        return read
