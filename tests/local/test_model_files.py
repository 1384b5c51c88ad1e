"""Finding a model's files and pooling as its settings say, with a tiny model and a local hub."""

import json
from hashlib import sha1

import huggingface_hub as hub
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support.fake_server import FakeServer, Reply

from ragmeter.config.root import Config
from ragmeter.config.sections import ModelsConfig
from ragmeter.errors import UnavailableError
from ragmeter.local.encoders import load_embedder
from ragmeter.local.files import POOLING, find_files

VECTORS = {"a": [3, 0], "b": [0, 4], "c": [3, 1]}


def write_model(folder, pooling):
    """Write a model that gives each word its vector, with the weights beside the graph."""
    (folder / "onnx").mkdir(parents=True)
    (folder / POOLING).parent.mkdir()
    (folder / POOLING).write_text(json.dumps(pooling))
    (folder / "config.json").write_text("{}")
    vocabulary = {word: number for number, word in enumerate(VECTORS)}
    words = {"type": "WordPiece", "vocab": vocabulary, "unk_token": "a"}
    words |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
    tokenizer = {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": words}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"added_tokens": []}))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["hidden"])],
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(np.float32(list(VECTORS.values())), "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    beside = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(model, folder / "onnx/model.onnx", **beside)


def embedded(model):
    return load_embedder(Config(models=ModelsConfig(embedding=str(model)))).embed(["a b c"])[0]


def unit(*vector):
    return pytest.approx(vector / np.linalg.norm(vector))


@pytest.mark.parametrize(
    ("pooling", "direction"),
    [
        ({}, (6, 5)),
        ({"pooling_mode": "cls"}, (3, 0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, (3, 0)),
        ({"pooling_mode_max_tokens": True}, (3, 4)),
        ({"pooling_mode": "lasttoken"}, (3, 1)),
        ({"pooling_mode": "weightedmean"}, (12, 11)),
        ({"pooling_mode": ["max", "cls"]}, (3, 4, 3, 0)),
    ],
)
def test_a_model_is_pooled_as_its_settings_say(tmp_path, pooling, direction):
    write_model(tmp_path, pooling)
    assert embedded(tmp_path) == unit(*direction)


def test_an_unknown_pooling_is_refused(tmp_path):
    write_model(tmp_path, {"pooling_mode": "attention"})
    with pytest.raises(UnavailableError, match="pools by attention"):
        embedded(tmp_path)


@pytest.fixture
def local_hub(tmp_path, monkeypatch):
    """Serve one model with CLS pooling under any name, to empty caches."""
    write_model(tmp_path / "model", {"pooling_mode": "cls"})

    def handle(request):
        file = tmp_path / "model" / request.path.split("/", 5)[-1]
        content = file.read_bytes() if file.is_file() else b""
        headers = {"X-Repo-Commit": "a" * 40, "ETag": sha1(content).hexdigest()}
        body = b"" if request.method == "HEAD" else content
        return Reply(body, 200 if content else 404, headers | {"Content-Length": len(content)})

    with FakeServer(handle) as server:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(hub.constants, "ENDPOINT", server.url)
        monkeypatch.setattr(hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "own")
        yield server


def fill_cache_without_the_pooling(model):
    for name in ("config.json", "tokenizer.json", "onnx/model.onnx", "onnx/model.onnx_data"):
        hub.hf_hub_download(model, name)


def test_a_download_brings_the_weights_beside_the_graph_and_is_never_repeated(local_hub):
    assert embedded("team/fresh") == unit(3, 0)
    local_hub.requests.clear()
    find_files("team/fresh")
    assert local_hub.requests == []


def test_a_cache_that_another_library_filled_is_completed_once(local_hub):
    fill_cache_without_the_pooling("team/partial")
    assert embedded("team/partial") == unit(3, 0)
    local_hub.requests.clear()
    find_files("team/partial")
    assert local_hub.requests == []


def test_without_the_hub_such_a_cache_works_and_says_what_it_assumes(local_hub, capsys):
    fill_cache_without_the_pooling("team/offline")
    local_hub.handler = lambda request: Reply(status=503)
    assert embedded("team/offline") == unit(6, 5)
    assert "its tokens are averaged" in capsys.readouterr().err


def test_a_gated_model_says_how_to_get_access(local_hub):
    local_hub.handler = lambda request: Reply(b"", 401, {"X-Error-Code": "GatedRepo"})
    with pytest.raises(UnavailableError, match=r"gated repo.*Accept its terms.*HF_TOKEN"):
        find_files("team/gated")
