"""The real Ollama that scripts/with_ollama.py starts, for tests marked `live`."""

import os

import pytest

CHAT_MODEL = "smollm2"
EMBEDDING_MODEL = "minilm"


def ollama_url():
    if "RAGMETER_TEST_OLLAMA" not in os.environ:
        pytest.fail("Live tests need a running Ollama: use `make test-live`.")
    return os.environ["RAGMETER_TEST_OLLAMA"]
