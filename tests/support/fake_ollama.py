"""A handler for FakeServer that plays Ollama, where a test must count calls or choose replies."""

import zlib

from ragmeter.text.tokens import tokens

DIGESTS = {"chat": "c" * 64, "embed": "e" * 64, "other": "0" * 64}


def ollama(reply=None, done_reason="stop"):
    """Embed a text as its hashed words, and answer every chat with `reply`."""

    def handle(request):
        if request.path == "/api/tags":
            return {"models": [{"name": name, "digest": d} for name, d in DIGESTS.items()]}
        if request.path == "/api/embed":
            return {"embeddings": [_vector(text) for text in request.json["input"]]}
        if request.path == "/api/chat":
            counts = {"prompt_eval_count": 200, "eval_count": 20}
            return {"message": {"content": reply}, "done_reason": done_reason, **counts}
        return {}

    return handle


def embedded(server):
    """Return every text that was sent for embedding, in order."""
    return [text for r in server.requests if r.path == "/api/embed" for text in r.json["input"]]


def chats(server):
    return [request.json for request in server.requests if request.path == "/api/chat"]


def _vector(text):
    vector = [0.0] * 256
    for word in tokens(text):
        vector[zlib.crc32(word.encode()) % 256] = 1.0
    return vector
