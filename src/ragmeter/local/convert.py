"""Turn a BERT, RoBERTa or DeBERTa-v3 checkpoint in safetensors into an ONNX graph.

The graph takes texts of equal length, so it needs no padding and no attention mask.
DeBERTa's attention follows He et al. (2021), https://arxiv.org/abs/2006.03654.
"""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto
from safetensors import safe_open
from safetensors.numpy import load_file

from ragmeter.local.graph import WEIGHTS_FILE, Array, Graph

_BLOCK_ROWS = 8192
_SWAP = [0, 2, 1, 3]  # tokens and heads
_FLIP = [0, 1, 3, 2]  # the last two axes


def convert(checkpoint: Path, config: Mapping[str, Any], out: Path, classify: bool) -> None:
    """Write the graph to `out`, and its weights beside it.

    A classifier gives logits and is quantised. Otherwise the graph gives a vector for each
    token, in full precision, so that cosines equal those of other tools.
    """
    with safe_open(checkpoint, "numpy") as tensors, (out.parent / WEIGHTS_FILE).open("wb") as file:
        graph = Graph(file, quantise=classify)
        encoder = _Encoder(graph, tensors, config)
        hidden = encoder.embeddings()
        layers = config["num_hidden_layers"]
        for index in range(layers):
            # A classifier reads only the first token, so its last layer computes no other.
            hidden = encoder.layer(hidden, index, first_only=classify and index == layers - 1)
        output = encoder.head(hidden) if classify else encoder.by_text(hidden)
        graph.save(out, ["input_ids", "token_type_ids"], output)


def convert_reader(checkpoint: Path, config: Mapping[str, Any], changes: Path, out: Path) -> None:
    """Write the reader's graph: a checkpoint's lower layers with their changes, hints and a head.

    A changed matrix is stored as 8-bit steps with a scale for each row. The layers with changes
    are the last that run, and the hints enter before the first of them.
    """
    own = load_file(changes)
    tuned = sorted({int(name.split(".")[2]) for name in own if name.startswith("encoder.layer.")})
    with safe_open(checkpoint, "numpy") as tensors, (out.parent / WEIGHTS_FILE).open("wb") as file:
        graph = Graph(file, quantise=True)
        encoder = _Encoder(graph, tensors, config, own)
        hidden = encoder.embeddings()
        for index in range(tuned[-1] + 1):
            if index == tuned[0]:
                flags = len(own["hints"])
                bits = (np.arange(2**flags)[:, None] >> np.arange(flags) & 1).astype(np.float32)
                given = graph.op("Gather", bits, graph.op("Reshape", "hints", [-1]))
                hidden = graph.op("Add", hidden, graph.op("MatMul", given, own["hints"]))
            hidden = encoder.layer(hidden, index, first_only=False)
        logits = graph.op("Gemm", hidden, own["head.weight"], own["head.bias"], transB=1)
        graph.save(out, ["input_ids", "hints"], logits)


class _Encoder:
    """Adds a checkpoint's parts to a graph. Hidden states have one row for each token."""

    def __init__(
        self,
        graph: Graph,
        tensors: Any,
        config: Mapping[str, Any],
        changes: Mapping[str, Array] | None = None,
    ) -> None:
        self.changes = changes or {}
        self.graph, self.op, self.tensors, self.config = graph, graph.op, tensors, config
        self.stored_names = tensors.keys()
        first = next(name for name in self.stored_names if name.endswith("word_embeddings.weight"))
        self.prefix = first.removesuffix("embeddings.word_embeddings.weight")
        self.width, self.heads = config["hidden_size"], config["num_attention_heads"]
        self.relative = config["model_type"] == "deberta-v2"
        self.texts = self.op("Shape", "input_ids", end=1)
        self.tokens = self.op("Shape", "input_ids", start=1)
        if self.relative:
            self._index_distances()

    def embeddings(self) -> str:
        words = self.tensors.get_slice(f"{self.prefix}embeddings.word_embeddings.weight")
        count = words.get_shape()[0]
        edges = [*range(0, count, _BLOCK_ROWS), count]
        blocks = (words[start:end] for start, end in pairwise(edges))
        table = self.graph.stored(block.astype(np.float16) for block in blocks)  # half the memory
        total = self.op("Cast", self.op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        if not self.relative:
            # RoBERTa numbers positions from just past its padding token.
            skipped = 0 if self.config["model_type"] == "bert" else self.config["pad_token_id"] + 1
            positions = self._weight("embeddings.position_embeddings.weight")[skipped:]
            total = self.op("Add", total, self.op("Slice", positions, [0], self.tokens))
            types = self._weight("embeddings.token_type_embeddings.weight")
            total = self.op("Add", total, self.op("Gather", types, "token_type_ids"))
        return self._normalise(self.op("Reshape", total, [-1, self.width]), "embeddings.LayerNorm")

    def layer(self, hidden: str, index: int, first_only: bool) -> str:
        name = f"encoder.layer.{index}"
        mixed = self._attention(hidden, f"{name}.attention.self")
        if first_only:
            hidden, mixed = (self.op("Gather", self.by_text(x), 0, axis=1) for x in (hidden, mixed))
        mixed = self._linear(mixed, *self._dense(f"{name}.attention.output.dense"))
        hidden = self._normalise(
            self.op("Add", mixed, hidden), f"{name}.attention.output.LayerNorm"
        )
        inner = self.graph.product(hidden, self._weight(f"{name}.intermediate.dense.weight"))
        inner = self.op("BiasGelu", inner, self._weight(f"{name}.intermediate.dense.bias"))
        weight, bias = self._dense(f"{name}.output.dense")
        # A few huge activations here cause two thirds of all the error from quantising. The
        # reader's narrower layers have none that matter.
        product = self.graph.product if self.changes else self.graph.rotated_product
        update = self.op("Add", product(inner, weight), bias)
        return self._normalise(self.op("Add", update, hidden), f"{name}.output.LayerNorm")

    def head(self, first: str) -> str:
        pool, out = "pooler.dense", "classifier"
        if "classifier.out_proj.weight" in self.stored_names:
            pool, out = "classifier.dense", "classifier.out_proj"
        weight, bias = self._dense(pool)
        if self.relative:
            pooled = self.op("BiasGelu", self.op("MatMul", first, weight.T), bias)
        else:
            pooled = self.op("Tanh", self.op("Gemm", first, weight, bias, transB=1))
        return self.op("Gemm", pooled, *self._dense(out), transB=1)

    def by_text(self, hidden: str) -> str:
        return self.op("Reshape", hidden, self.op("Concat", self.texts, [-1, self.width], axis=0))

    def _attention(self, hidden: str, name: str) -> str:
        size = self.width // self.heads
        suffix, terms = ("_proj", 3) if self.relative else ("", 1)
        to_query, to_key, to_value = (
            self._dense(f"{name}.{part}{suffix}") for part in ("query", "key", "value")
        )
        shrink = np.float32((size * terms) ** -0.5)
        to_query = to_query[0] * shrink, to_query[1] * shrink
        shape = self.op("Concat", self.texts, [-1, self.heads, size], axis=0)
        query, key, value = (
            self.op("Transpose", self.op("Reshape", self._linear(hidden, *to), shape), perm=_SWAP)
            for to in (to_query, to_key, to_value)
        )
        scores = self.op("FusedMatMul", query, key, transB=1)
        if self.relative:
            scores = self.op("Add", scores, self._by_distance(query, to_key, self.ahead))
            behind = self.op("Transpose", self._by_distance(key, to_query, self.behind), perm=_FLIP)
            scores = self.op("Add", scores, behind)
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=_SWAP), [-1, self.width])

    def _index_distances(self) -> None:
        """Find, for each pair of tokens, the row of the position table that stands between them.

        Short texts use only the middle of the table, so the rest is sliced off before use.
        """
        longest, middle = self.config["max_position_embeddings"], self.config["position_buckets"]
        buckets = distance_buckets(np.arange(longest), middle // 2, longest)
        reach = self.op("Gather", buckets, self.op("Sub", self.tokens, 1))
        self.first_row = self.op("Sub", middle, reach)
        self.end_row = self.op("Add", middle + 1, reach)
        places = self.op("Range", 0, self.op("Squeeze", self.tokens), 1)
        distance = self.op("Sub", self.op("Unsqueeze", places, [1]), places)
        bucket = self.op("Gather", buckets, self.op("Abs", distance))
        signed = self.op("Mul", bucket, self.op("Sign", distance))
        shape = self.op("Concat", self.texts, [self.heads, 1, 1], axis=0)
        self.ahead = self.op("Expand", self.op("Add", reach, signed), shape)
        self.behind = self.op("Expand", self.op("Sub", reach, signed), shape)
        table = self._weight("encoder.rel_embeddings.weight")
        scale, shift = self._dense("encoder.LayerNorm")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        self.positions = (table - table.mean(axis=1, keepdims=True)) / spread * scale + shift

    def _by_distance(self, content: str, projection: tuple[Array, Array], rows: str) -> str:
        weight, bias = projection
        projected = self.positions @ weight.T + bias  # the same for every text
        table = self.graph.stored(
            [projected.reshape(len(projected), self.heads, -1).swapaxes(0, 1)]
        )
        near = self.op("Slice", table, self.first_row, self.end_row, [1])
        scores = self.op("FusedMatMul", content, near, transB=1)
        return self.op("GatherElements", scores, rows, axis=3)

    def _linear(self, rows: str, weight: Array, bias: Array) -> str:
        return self.op("Add", self.graph.product(rows, weight), bias)

    def _normalise(self, rows: str, name: str) -> str:
        epsilon = self.config["layer_norm_eps"]
        return self.op("LayerNormalization", rows, *self._dense(name), epsilon=epsilon)

    def _dense(self, name: str) -> tuple[Array, Array]:
        return self._weight(f"{name}.weight"), self._weight(f"{name}.bias")

    def _weight(self, name: str) -> Array:
        stored = name if name in self.stored_names else self.prefix + name
        weight = np.asarray(self.tensors.get_tensor(stored), np.float32)
        if name in self.changes:
            return np.asarray(
                weight + self.changes[name] * self.changes.get(f"{name}.scale", 1), np.float32
            )
        return weight


def distance_buckets(distances: Array, exact: int, longest: int) -> Array:
    """Keep near distances, and put far ones into buckets that grow logarithmically."""
    growth = np.log(np.maximum(distances, exact) / exact) / np.log((longest - 1) / exact)
    far = np.minimum(np.ceil(growth * (exact - 1)) + exact, 2 * exact - 1)
    return np.where(distances <= exact, distances, far).astype(np.int64)
