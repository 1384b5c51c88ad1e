import json

import pytest
from support.command import write_jsonl


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml_value(item)}' for key, item in value.items()) + "}"
    return json.dumps(value)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Return a function that writes cases and a config into the working folder.

    A number stands for that many cases, each with its question as its reference.
    """
    monkeypatch.chdir(tmp_path)

    def write(target, cases=3, **settings):
        if isinstance(cases, int):
            cases = [
                {"id": f"c{n}", "question": f"q{n}", "references": [f"q{n}"]} for n in range(cases)
            ]
        write_jsonl(tmp_path / "cases.jsonl", cases)
        target = {"kind": "http", **target} if "url" in target else target
        keys = {"cases": "cases.jsonl", "metrics": ["exact_match"], **settings, "target": target}
        lines = [f"{key} = {toml_value(value)}" for key, value in keys.items()]
        (tmp_path / "ragmeter.toml").write_text("\n".join(lines))
        return tmp_path

    return write
