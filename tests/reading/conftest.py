import json

import pytest


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write text, bytes or JSON data to a file whose name says nothing of its format."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="cases"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write
