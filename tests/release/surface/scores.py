"""Golden scores: what each version of each built-in metric gives the rows in golden/rows.jsonl.

Rows are only ever appended, since a version's scores are listed in their order.
"""

import hashlib
import json
import tempfile
from pathlib import Path

from release.surface.facts import write_lines
from support.command import ragmeter as command
from support.fake_judge import completion, verdicts
from support.fake_server import FakeServer

import ragmeter

GOLDEN = Path(__file__).parents[1] / "golden"


def current_versions():
    """Return each built-in metric's version, with an example for a name such as hit@k."""
    listed = command("metrics", "--json").json["metrics"]
    return {
        name.replace("@k", "@2").replace("<label>", "route"): metric["version"]
        for name, metric in listed.items()
        # These follow from the checks and their versions.
        if name not in ("pass_rate", "consistency", "conversation_pass")
    }


def read_golden():
    """Return {"NAME vN": {"models": whether a local model scored it, "scores": [...]}}."""
    return json.loads((GOLDEN / "scores.json").read_text(encoding="utf-8"))


def touchy_judge(request):
    """Draw the verdicts from the prompt's hash, so that a changed prompt changes the scores."""
    reply = verdicts(request)
    for task in reply.values():
        for key, best in task.items():
            draw = hashlib.sha256(json.dumps([request.json["messages"], key]).encode()).digest()[0]
            if isinstance(best, bool):
                task[key] = draw % 2 == 0
            elif isinstance(best, int):
                task[key] = draw % (best + 1)
    return completion(reply)


def score(name):
    """Return a metric's entry for the golden file, as the code scores it now."""
    with tempfile.TemporaryDirectory() as cache, FakeServer(touchy_judge) as server:
        config = {
            "cache_dir": cache,
            "seed": 1,
            "judge": {"provider": "openai", "model": "judge", "base_url": server.url},
            "sql": {"tables": {"jobs": str(GOLDEN / "jobs.csv")}},
        }
        if name != "sql_match":  # it is a check, and would start a database for every metric
            del config["sql"]
        report = ragmeter.evaluate(GOLDEN / "rows.jsonl", metrics=[name], config=config).to_dict()
    results = report["results"]
    errors = [result["reasons"] for result in results if name in result.get("errors", ())]
    assert errors == []
    values = [result["scores"].get(name) for result in results]
    return {
        "models": any("judge" not in model for model in report["run"]["models"]),
        "scores": [None if value is None else round(value, 6) for value in values],
    }


def add_new_versions():
    """Score the versions that have no golden scores yet, and return their names."""
    golden = read_golden()
    keys = {name: f"{name} v{version}" for name, version in current_versions().items()}
    added = {key: score(name) for name, key in keys.items() if key not in golden}
    for key, entry in added.items():
        if all(value is None for value in entry["scores"]):
            raise SystemExit(f"{key} applies to no row. Append some to {GOLDEN / 'rows.jsonl'}.")
    write_lines(GOLDEN / "scores.json", golden | added)
    return list(added)
