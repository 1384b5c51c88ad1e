import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.fake_ollama import embedded, ollama
from support.fake_server import FakeServer, Reply, hang

import ragmeter
from ragmeter.cli.main import main
from ragmeter.errors import InputError
from ragmeter.sweep.result import open_sweep, sweep_blocks

SAMPLE = Path(__file__).parents[1] / "samples" / "sweep"
# Of 40 development cases, how many each system misses, and the characters of its context.
SYSTEMS = {"weak": (20, 100), "wasteful": (20, 900), "lean": (1, 200), "strong": (0, 800)}


def systems(request):
    missed, size = SYSTEMS[request.path[1:]]
    number = int(request.json["question"].split()[-1])
    return {"answer": "no" if number % 40 < missed else "yes", "contexts": ["x" * size]}


@pytest.fixture
def sweep(tmp_path, monkeypatch, capsys):
    """Write a config, run the command on it, and return its exit code, JSON and messages."""
    monkeypatch.chdir(tmp_path)
    splits = ["development"] * 40 + ["held_out"] * 30
    rows = [{"question": f"Case {n}", "reference": "yes", "split": s} for n, s in enumerate(splits)]
    Path("cases.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def run(config, *flags):
        Path("ragmeter.toml").write_text(f'cases = "cases.jsonl"\n{config}')
        code = main(["sweep", "--out", "out", "--json", *flags])
        printed, said = capsys.readouterr()
        return code, json.loads(printed or "null"), said

    return run


def outside(server, names=SYSTEMS):
    variants = "".join(f'{name} = {{ url = "{server.url}/{name}" }}\n' for name in names)
    target = f'[target]\nkind = "http"\nconcurrency = 1\nurl = "{server.url}"\n'
    return f'metrics = ["exact_match"]\n{target}[sweep.variants]\n{variants}'


def test_outside_systems_are_ranked_on_the_development_cases(sweep):
    with FakeServer(systems) as server:
        code, result, _ = sweep(outside(server))
    assert (code, result["cases"], len(server.requests)) == (0, 40, 160)
    assert (result["best"], result["cheapest_tied"], result["cost"]) == (
        "strong",
        "lean",
        "context",
    )
    assert [
        (
            v["quality"]["mean"],
            v["difference"] and v["difference"]["verdict"],
            v["tied"],
            v["efficient"],
        )
        for v in result["variants"]
    ] == [
        (0.5, None, False, True),
        (0.5, "inconclusive", False, False),
        (0.975, "better", True, True),
        (1.0, "better", True, True),
    ]
    assert ragmeter.load("out/03-lean").to_dict()["metrics"]["exact_match"]["mean"] == 0.975


def test_the_winner_is_confirmed_once_on_the_held_out_cases(sweep):
    with FakeServer(systems) as server:
        sweep(outside(server, ["weak", "lean"]))
        _, result, _ = sweep(outside(server, ["weak", "lean"]), "--resume", "--confirm")
        assert len(server.requests) == 80 + 60
        assert sweep(outside(server, ["weak", "lean"]), "--resume")[1] == result
        assert len(server.requests) == 80 + 60
        code, _, said = sweep(outside(server, ["weak", "lean", "strong"]), "--resume", "--confirm")
    held = result["confirmation"]
    assert (held["variant"], held["cases"], held["difference"]["verdict"]) == ("lean", 30, "better")
    assert held["difference"]["mean"] == pytest.approx(19 / 30)
    assert (code, "has used its held-out cases already" in said) == (2, True)


def test_a_variant_with_many_errors_cannot_win(sweep):
    def flaky(request):
        broken = request.path == "/strong" and request.number % 4 == 0
        return Reply("down", 500) if broken else systems(request)

    with FakeServer(flaky) as server:
        code, result, said = sweep(outside(server, ["lean", "strong"]))
    assert (code, result["best"]) == (3, "lean")
    assert "strong is not ranked: 10 cases had an error" in said


def test_a_killed_sweep_asks_again_only_for_the_call_in_flight(sweep):
    stuck = threading.Event()

    def stick_once(request):
        if request.number == 50:
            stuck.set()
            return hang
        return systems(request)

    with FakeServer(stick_once) as server:
        config = outside(server, ["weak", "lean"])
        assert sweep(config, "--plan")[1]["variants"][1]["call cap"] == 40
        with subprocess.Popen([sys.executable, "-m", "ragmeter", "sweep", "--out", "out"]) as child:
            reached = stuck.wait(120)
            child.kill()
        assert reached
        changed, _, said = sweep(config.replace("concurrency = 1", "concurrency = 2"), "--resume")
        code, result, _ = sweep(config, "--resume")
    assert (changed, "the plan changed" in said) == (2, True)
    assert (code, len(server.requests)) == (0, 81)
    assert [variant["quality"]["mean"] for variant in result["variants"]] == [0.5, 0.975]


def test_twelve_variants_embed_each_distinct_chunk_once(sweep, docs):
    with FakeServer(ollama()) as server:
        code, result, _ = sweep(
            f"""metrics = ["exact_match"]
            [target]
            kind = "pipeline"
            corpus = "docs"
            index = "mine"
            embedder = {{ model = "embed", base_url = "{server.url}" }}
            [sweep]
            metric = "token_f1"
            grid = {{ chunk_size = [400, 800], retriever = ["dense", "hybrid"], k = [1, 2, 3] }}""",
            "--limit=2",
        )
    chunks = [text for text in embedded(server) if not text.startswith("Case")]
    assert (code, len(result["variants"]), result["metric"]) == (0, 12, "token_f1")
    assert result["variants"][-1]["name"] == "chunk_size=800 retriever=hybrid k=3"
    assert 6 < len(chunks) == len(set(chunks))
    assert not Path(".ragmeter/indexes").exists()


def test_a_credential_in_a_variant_is_never_saved_or_shown(sweep):
    with FakeServer(systems) as server:
        grid = '[sweep.grid]\nheaders.Authorization = ["Bearer hunter2hunter2"]\n'
        code, result, said = sweep(outside(server, ["weak", "lean"]) + grid, "--limit=2")
    saved = "".join(p.name + p.read_text() for p in Path("out").rglob("*") if p.is_file())
    assert (code, server.requests[0].headers["Authorization"]) == (0, "Bearer hunter2hunter2")
    assert "hunter2" not in saved + said + json.dumps(result)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("[sweep.grid]\ntimeout_s = [5, -1]", 'variant "weak timeout_s=-1", target.timeout_s'),
        ("[sweep.grid]\nretries = 1", "grid.retries must be a list"),
        ("[sweep.grid]\nretries = [1, 1]", 'two variants are both "weak retries=1"'),
        (f"[sweep.grid]\ntimeout_s = {[*range(1, 200)]}", "398 variants, and the limit is 256"),
        ('[sweep]\nbaseline = "none"', '"none" is not one of the variants'),
        ('[sweep]\nmetric = "refusal_rate"', "no metric with a better and a worse"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_call(sweep, more, message):
    with FakeServer(systems) as server:
        code, _, said = sweep(outside(server, ["weak", "lean"]) + more)
    assert (code, server.requests, Path("out").exists()) == (2, [], False)
    assert message in said


def test_a_sweep_in_the_first_format_opens_and_a_newer_one_is_refused(tmp_path):
    table, confirmation = sweep_blocks(open_sweep(SAMPLE))
    assert [row["marks"] for row in table.rows] == ["efficient", "best, efficient"]
    assert confirmation.title == "Confirmation on 30 held-out cases"
    (shutil.copytree(SAMPLE, tmp_path / "new") / "sweep.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2"):
        open_sweep(tmp_path / "new")
