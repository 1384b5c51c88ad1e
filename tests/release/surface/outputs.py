"""What programs read: exit codes, JSON documents, saved files, series and the viewer's routes.

One small project goes through every command, with no local model.
"""

import json
import os
import re
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock
from urllib.request import ProxyHandler, Request, build_opener

from release.surface.facts import new_facts
from support.command import (
    finish,
    ragmeter,
    ragmeter_process,
    read_jsonl,
    start_ragmeter,
    write_config,
    write_jsonl,
)
from support.fake_judge import judge
from support.fake_server import FakeServer

# The keys of these objects come from the data, such as the names of metrics.
OPEN_OBJECTS = {
    *("metrics", "scores", "reasons", "checks", "diagnoses", "error_causes", "not_run"),
    *("by_diagnosis", "by_category", "by_stage", "not_compared", "fingerprints", "versions"),
    *("models", "kinds", "dropped", "trends", "gates"),
}
# A saved config has the config's keys, which are pinned with the settings.
UNOPENED = {"config"}
JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "text", list: "list"}
PRICES = {"input": 1, "output": 2}
METRICS = ["hit@1", "mrr", "answer_match", "keyword_match", "judge_correctness"]
SERVICES = ["Atlas", "Birch", "Cedar", "Delta", "Ember", "Flint", "Grove", "Haven"]

SYSTEM = """
def good(question, history=()):
    name = question.split()[3]
    return {
        "answer": f"{name} listens on port 8080.",
        "status": "answered",
        "contexts": [{"id": name, "text": f"{name} uses 8080.", "source": "ports.md", "score": 1}],
        "source_ids": [name],
        "labels": {"route": "documents"},
        "entities": [name],
        "finish_reason": "stop",
        "usage": {"input_tokens": 20, "output_tokens": 9, "reasoning_tokens": 2},
        "timings": {"retrieval": 1.5},
    }


def bad(question, history=()):
    lost = [{"id": "other", "text": "Nothing."}]
    return good(question) | {"answer": "Port 80.", "contexts": lost, "source_ids": ["other"]}


def down(question, history=()):
    raise ConnectionError("the index is away")
"""


def observe():
    facts = new_facts()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), FakeServer(judge()) as server:
        project = Project(facts, server.url)
        project.run_and_compare()
        project.fail()
        project.review()
        project.explore()
        project.publish()
        project.read_saved_files()
        project.view()
    return facts


def describe_json(facts, path, value, key=None):
    """Note the keys of a document, each with the type of its value."""
    if isinstance(value, list):
        for item in value:
            describe_json(facts, f"{path}[]", item)
    elif isinstance(value, dict) and key in OPEN_OBJECTS:
        for item in value.values():
            describe_json(facts, f"{path}{{}}", item)
    elif isinstance(value, dict) and key not in UNOPENED:
        for name, item in value.items():
            facts[path].add(name)
            if item is not None:
                facts[f"{path} types"].add(f"{name}: {JSON_TYPES.get(type(item), 'object')}")
            describe_json(facts, f"{path}.{name}", item, name)


def describe_series(facts, owner, text):
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", text, re.M):
        facts[f"{owner} {name}"].update(re.findall(r'(\w+)="', labels))


class Project:
    """A project in the working folder, and the facts that its commands show."""

    def __init__(self, facts, judge_url):
        self.facts, self.judge_url = facts, judge_url
        Path("pinned_system.py").write_text(SYSTEM)
        cases = [
            {
                "id": name,
                "question": f"Which port does {name} listen on?",
                "history": [{"role": "user", "content": "Hello"}],
                "references": ["8080"],
                "relevant": [name],
                "expected_keywords": ["8080"],
                "category": "ports",
                "group": name,
                "critical": name == "Atlas",
                "split": "held_out" if name == "Haven" else "development",
                "team": "network",
            }
            for name in SERVICES
        ]
        write_jsonl(Path("cases.jsonl"), cases)
        write_jsonl(Path("rows.jsonl"), [{**case, "answer": "8080"} for case in cases])
        Path("docs").mkdir()
        for number, name in enumerate(SERVICES):
            text = f"# {name}\n\n{name} listens on port {8080 + number}. It keeps logs for 9 days."
            Path(f"docs/{name}.md").write_text(text)

    def configure(self, function="good", **changes):
        keys = {
            "name": "ports",
            "cases": "cases.jsonl",
            "seed": 1,
            "metrics": METRICS,
            "slices": ["team"],
            "target": {"kind": "python", "callable": f"pinned_system:{function}", "prices": PRICES},
            "judge": {
                "provider": "openai",
                "model": "m",
                "base_url": self.judge_url,
                "prices": PRICES,
            },
            "gate": {"min": {"pass_rate": 0.1}},
        }
        write_config(Path(), **keys | changes)

    def exits(self, line):
        done = ragmeter(*line.split())
        self.facts["exit codes"].add(f"{line}: {done.code}")
        return done

    def prints(self, line, *, nested=True):
        """Without `nested`, only the top of a document that another command shows in full."""
        done = self.exits(f"{line} --json")
        assert done.out, f"{line}: {done.err}"
        if nested:
            describe_json(self.facts, f"{line}: $", done.json)
        else:
            self.facts[f"{line}: $"].update(done.json)

    def run_and_compare(self):
        self.configure()
        self.prints("plan")
        self.prints("doctor")
        self.prints("run --out runs/good", nested=False)
        self.configure("bad")
        self.prints("run --out runs/bad --baseline runs/good")
        self.prints("score rows.jsonl --metrics answer_match", nested=False)
        self.prints("replay runs/good --metrics mrr", nested=False)
        self.prints("report runs/bad --by category")
        self.prints("report runs/bad --case Atlas")
        self.prints("compare runs/good runs/bad --full")
        self.prints("compare runs/bad runs/good runs/bad", nested=False)
        self.prints("gate runs/bad --baseline runs/good", nested=False)
        self.prints("history runs")
        self.prints("metrics mrr")
        self.exits("gate runs/good --baseline runs/good")
        header = self.exits("report runs/bad --format csv").out.splitlines()[0]
        self.facts["csv columns"].update(header.lstrip("\ufeff").split(","))
        series = self.exits("report runs/bad --format prometheus").out
        describe_series(self.facts, "series", series)
        junit = self.exits("gate runs/bad --baseline runs/good --format junit").out
        self.facts["junit elements"].update(re.findall(r"<(\w+)", junit))

    def fail(self):
        self.exits("run --no-such-flag")
        self.exits("score missing.jsonl")
        self.exits("score rows.jsonl --metrics no_such_metric")
        self.exits("run --out runs/good")
        self.configure("down")
        self.prints("run --out other/down --limit 2", nested=False)
        self.exits("gate other/down")
        self.exits("doctor")
        self.configure(max_calls=2)
        self.exits("run --out other/limited")

    def review(self):
        self.prints("review runs/bad --criteria correct")
        path = Path("runs/bad/human-review.json")
        document = json.loads(path.read_text())
        describe_json(self.facts, "human-review.json: $", document)
        for number, review in enumerate(document["reviews"]):
            review["judgments"] = {"correct": number % 2 == 0}
        path.write_text(json.dumps(document))
        self.prints("calibrate runs/bad")

    def explore(self):
        variants = {"good": {}, "bad": {"callable": "pinned_system:bad"}}
        self.configure(metrics=["mrr"], sweep={"variants": variants})
        self.prints("sweep --plan")
        self.prints("sweep --out runs/sweep --confirm")
        self.prints("report runs/sweep", nested=False)
        self.configure(metrics=["answer_match"])
        self.prints("run --level standard --out other/standard")
        write_config(Path())
        self.prints("ask Atlas? --corpus docs")
        self.prints("generate docs --rules --count 4 --output generated.jsonl")
        votes = [{"system": "v1", "vote": "down", "question": "Which port?"}]
        write_jsonl(Path("votes.jsonl"), [*votes, {"a": "v1", "b": "v2", "winner": "b"}])
        self.prints("feedback votes.jsonl --export disliked.jsonl")
        for form in ("jsonl", "ragas"):
            lines = self.exits(f"convert runs/good --to {form}").out.splitlines()
            describe_json(self.facts, f"convert --to {form}: $", [*map(json.loads, lines)])
        self.exits("init starter")
        self.facts["init writes"].update(path.name for path in Path("starter").rglob("*.*"))
        without_models = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("no-models").absolute())}
        self.facts["demo: $"].update(ragmeter_process("demo", "--json", env=without_models).json)

    def publish(self):
        with FakeServer(lambda request: []) as server:
            pushed = ragmeter("push", "runs/good", server.url, "--json")
            describe_json(self.facts, "push: $", pushed.json)
            self.facts["push"].add(f"{server.requests[0].method} {server.requests[0].path}")
            Path("gate.md").write_text("The gate passed.")
            job = {
                "GITHUB_API_URL": server.url,
                "GITHUB_REPOSITORY": "team/rag",
                "GITHUB_TOKEN": "test-token",
                "GITHUB_STEP_SUMMARY": "summary.md",
            }
            with mock.patch.dict(os.environ, job):
                self.prints("comment gate.md --pr 7 --summary")
            # A later release must find the comment that an earlier one wrote.
            self.facts["comment marker"].add(server.requests[-1].json["body"].splitlines()[0])

    def read_saved_files(self):
        for name in ("run.json", "summary.json", "gate.json", "manifest.json"):
            self.facts[f"{name}: $"].update(json.loads(Path("runs/bad", name).read_text()))
        for name in ("cases.jsonl", "responses.jsonl", "scores.jsonl"):
            describe_json(self.facts, f"{name}: $", read_jsonl(Path("runs/bad", name)))

    def view(self):
        process = start_ragmeter("view", "runs", "--port", "0", "--json")
        try:
            lines = []
            while (line := process.stdout.readline()) and line != "}\n":
                lines.append(line)
            started = json.loads("".join(lines) + "}")
            describe_json(self.facts, "view: $", started)
            self._ask_viewer(started["url"].rstrip("/"))
        finally:
            process.terminate()
            finish(process)

    def _ask_viewer(self, url):
        def fetch(route, body=None):
            data = None if body is None else json.dumps(body).encode()
            request = Request(url + route, data, {"Content-Type": "application/json"})
            with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
                self.facts["viewer routes"].add(f"{route}: {reply.headers.get_content_type()}")
                return reply.read().decode()

        fetch("/")
        describe_series(self.facts, "viewer series", fetch("/metrics"))
        routes = {
            "/api/home": None,
            "/api/run?run=bad": None,
            "/api/cases?run=bad&outcome=failed&search=port&sort=latency": None,
            "/api/case?run=bad&id=Atlas&trial=1": None,
            "/api/comparison?base=good&candidate=bad": None,
            "/api/sweep?sweep=sweep": None,
            "/api/sample": {"run": "good"},
            "/api/review": {"run": "good", "id": "Atlas", "judgments": {"correct": True}},
            "/api/reviews?run=good": None,
        }
        for route, body in routes.items():
            self.facts[f"viewer {route}"].update(json.loads(fetch(route, body)))
