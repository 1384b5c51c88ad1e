"""Write tests/providers/gemini.json: a reply for each finish reason, made with Google's own types.

Run it with the Python of an environment that has google-genai, whose requirements conflict with
those of the tests.
"""

import json
from pathlib import Path

from google.genai import types

OUT = Path(__file__).parent.parent / "tests" / "providers" / "gemini.json"
VERDICT = {"results": [{"task": "relevance", "reason": "Padded.", "verdicts": [], "grade": 2}]}


def reply(reason: types.FinishReason) -> dict:
    parts = [types.Part(text="Hm.", thought=True), types.Part(text=json.dumps(VERDICT))]
    candidate = types.Candidate(content=types.Content(role="model", parts=parts))
    candidate.finish_reason = reason
    usage = types.GenerateContentResponseUsageMetadata(
        prompt_token_count=1000,
        cached_content_token_count=600,
        candidates_token_count=70,
        thoughts_token_count=30,
        total_token_count=1100,
    )
    response = types.GenerateContentResponse(candidates=[candidate], usage_metadata=usage)
    return response.model_dump(mode="json", by_alias=True, exclude_none=True)


if __name__ == "__main__":
    lines = [f'"{reason.value}": {json.dumps(reply(reason))}' for reason in types.FinishReason]
    OUT.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
