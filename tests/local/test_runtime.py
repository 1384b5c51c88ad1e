import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logit
from support.command import ragmeter, ragmeter_process, write_jsonl
from support.fake_server import FakeServer, Reply, refused_url

from ragmeter.config.root import Config
from ragmeter.config.sections import ModelsConfig
from ragmeter.local import convert
from ragmeter.local.encoders import load_embedder, load_entailment, load_reranker
from ragmeter.local.files import CHECKPOINT, CONFIG, TOKENIZER, find_files
from ragmeter.local.graph import Graph

pytestmark = pytest.mark.models

ROW = {"question": "Which port?", "answer": "8080", "references": ["8080"], "contexts": ["8080"]}
BERLIN = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "


PAIRS = [
    ("The shop opens at nine and closes at five.", "The shop is open at noon."),
    ("Rain is likely tomorrow.", "It will be a wet day."),
    ("The hall is old. " * 70 + "Its roof was replaced last year.", "The roof is probably new."),
]
FROM_TRANSFORMERS = np.array([[0.0011, 0.9949], [0.9294, 0.0013], [0.6122, 0.0361]])  # float32


def test_the_graph_in_full_precision_equals_the_reference_implementation(monkeypatch):
    files = find_files(ModelsConfig().entailment)
    monkeypatch.setattr(convert, "Graph", lambda file, quantise: Graph(file, quantise=False))
    with tempfile.TemporaryDirectory() as folder:  # 550 MB, which tmp_path would keep
        graph = Path(folder, "model.onnx")
        convert.convert(files.paths[CHECKPOINT], files.settings(CONFIG), graph, classify=True)
        for name in (CONFIG, TOKENIZER):
            shutil.copy(files.paths[name], folder)
        verdicts = load_entailment(Config(models=ModelsConfig(entailment=folder))).judge(PAIRS)
    assert np.array(verdicts) == pytest.approx(FROM_TRANSFORMERS, abs=2e-4)


def test_quantising_moves_the_log_odds_by_little():
    verdicts = np.array(load_entailment(Config()).judge(PAIRS))
    assert logit(verdicts) == pytest.approx(logit(FROM_TRANSFORMERS), abs=0.4)


def test_the_reranker_agrees_with_the_reference_implementation():
    passages = [BERLIN + "kilometers.", "Berlin is well known for its museums."]
    pairs = [("How many people live in Berlin?", passage) for passage in passages]
    assert load_reranker(Config()).score(pairs) == pytest.approx([8.607, -4.320], abs=0.2)


def test_a_score_does_not_depend_on_the_rest_of_its_batch():
    pairs = [("Which pet?", f"A {pet} sat on the mat.") for pet in ("cat", "dog", "cow", "hen")] * 4
    model = load_reranker(Config())
    alone = [model.score([pair], remember=False)[0] for pair in pairs]
    assert model.score(pairs, remember=False) == alone


def test_the_end_of_a_text_longer_than_the_window_is_read():
    filler = "The walls are white. " * 150
    question = "How many people live in Berlin?"
    without, at_end = load_reranker(Config()).score(
        [(question, filler), (question, filler + BERLIN)]
    )
    assert at_end > without + 1
    [cosine] = load_embedder(Config()).cosines([([filler], [filler + BERLIN * 10])])
    assert cosine < 0.99


def test_text_that_is_not_valid_unicode_is_still_read():
    assert load_embedder(Config()).embed(["half of a pair: \ud83d", ""]).shape == (2, 384)


def test_a_model_in_a_folder_works_and_its_digest_goes_into_the_run(tmp_path):
    for name, path in find_files(ModelsConfig().embedding).paths.items():
        (tmp_path / "minilm" / name).parent.mkdir(exist_ok=True, parents=True)
        shutil.copy(path, tmp_path / "minilm" / name)
    (tmp_path / "ragmeter.toml").write_text('[models]\nembedding = "minilm"\n')
    write_jsonl(tmp_path / "rows.jsonl", [ROW])
    arguments = ("score", "rows.jsonl", "--metrics", "embedding_similarity", "--out", "run")
    assert ragmeter(*arguments, cwd=tmp_path).code == 0
    saved = "".join(path.read_text() for path in (tmp_path / "run").glob("*.json"))
    assert load_embedder(Config()).digest in saved


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (None, "does not exist"),
        ({}, "needs config.json, tokenizer.json and"),
        ({"config.json": "[", "tokenizer.json": ""}, "is not a model's settings"),
        ({"config.json": "{}", "tokenizer.json": "", "model.onnx": ""}, "could not be loaded"),
    ],
)
def test_a_folder_without_a_usable_model_is_one_clear_error(tmp_path, files, message):
    if files is not None:
        (tmp_path / "model").mkdir()
        for name, text in files.items():
            (tmp_path / "model" / name).write_text(text)
    (tmp_path / "ragmeter.toml").write_text('[models]\nentailment = "./model"\n')
    write_jsonl(tmp_path / "rows.jsonl", [ROW])
    done = ragmeter("score", "rows.jsonl", "--metrics", "grounded", cwd=tmp_path)
    assert done.code == 2
    assert message in done.err


def test_a_model_of_the_wrong_kind_is_refused(tmp_path):
    (tmp_path / "ragmeter.toml").write_text(f'[models]\nentailment = "{ModelsConfig().reranker}"\n')
    write_jsonl(tmp_path / "rows.jsonl", [ROW])
    done = ragmeter("score", "rows.jsonl", "--metrics", "grounded", cwd=tmp_path)
    assert (done.code, 'has no label "entailment"' in done.err) == (2, True)


def test_without_the_hub_a_named_metric_says_how_to_get_its_model(tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", [ROW])
    empty = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": refused_url()}
    done = ragmeter_process("score", rows, "--metrics", "grounded", env=empty)
    assert done.code == 2
    assert f"hf download {ModelsConfig().entailment}" in done.err


def test_without_the_hub_default_metrics_are_marked_not_run(tmp_path):
    rows = write_jsonl(tmp_path / "rows.jsonl", [ROW])
    empty = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": refused_url()}
    done = ragmeter_process("score", rows, "--json", env=empty)
    assert (done.code, done.json["metrics"]["exact_match"]["mean"]) == (0, 1)
    assert {"faithfulness", "grounded", "correctness"} <= done.json["not_run"].keys()


def test_a_cached_model_needs_no_hub(tmp_path):
    load_embedder(Config())
    rows = write_jsonl(tmp_path / "rows.jsonl", [ROW])
    with FakeServer(lambda request: Reply(status=503)) as hub:
        arguments = ("score", rows, "--metrics", "answer_relevance")
        done = ragmeter_process(*arguments, env={"HF_ENDPOINT": hub.url})
    assert (done.code, hub.requests) == (0, [])
