import pytest
from support.command import write_config, write_jsonl
from support.fake_judge import judge, shown
from support.fake_server import FakeServer


class Role:
    """A project in the working folder whose one server is its target or its judge.

    Every good reply scores 1 on `metric`. `fault(request)` may return another reply.
    """

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.metric = "exact_match" if name == "target" else "judge_relevance"
        self.fault = lambda _request: None
        self.server = FakeServer(lambda request: self.fault(request) or self.answer(request))

    def answer(self, request):
        return {"answer": "Oslo"} if self.name == "target" else judge()(request)

    def question(self, request):
        return (request.json if self.name == "target" else shown(request))["question"]

    def asked(self):
        return [self.question(request) for request in self.server.requests]

    def write(self, count, *, top=None, **keys):
        cases = [{"id": f"c{n}", "question": f"q{n}", "references": ["Oslo"]} for n in range(count)]
        write_jsonl(self.folder / "cases.jsonl", cases)
        write_jsonl(self.folder / "answers.jsonl", [case | {"answer": "Oslo"} for case in cases])
        sections = {"target": {"kind": "http", "url": self.server.url, **keys}}
        if self.name == "judge":
            sections = {
                "target": {"kind": "mock", "responses": "answers.jsonl"},
                "judge": {"provider": "openai", "model": "m", "base_url": self.server.url, **keys},
            }
        settings = {"cases": "cases.jsonl", "metrics": [self.metric], **(top or {})}
        write_config(self.folder, **settings, **sections)

    def cached(self):
        """Return the keys that turn the cache on. A judge's always is."""
        return {"cache": True, "version": "1"} if self.name == "target" else {}

    def capped(self, calls):
        return {"top": {"max_calls": calls}} if self.name == "target" else {"max_calls": calls}

    def counts(self, done):
        metric = done.json["metrics"][self.metric]
        return done.code, metric["mean"], metric["scored"], metric["errors"]


@pytest.fixture(params=["target", "judge"])
def role(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    role = Role(request.param, tmp_path)
    with role.server:
        yield role
