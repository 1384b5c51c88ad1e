"""The three kinds of local model.

Importing this loads onnxruntime. A model is loaded once in a process and may be shared by
threads. One that cannot be had raises UnavailableError.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ragmeter.config.root import Config
from ragmeter.errors import RagmeterError, UnavailableError
from ragmeter.local.files import POOLING, WINDOW
from ragmeter.local.memo import Memo
from ragmeter.local.network import Network, Tensor

Pair = tuple[str, str]

_EMBEDDING_WINDOW = 256  # what MiniLM was tuned on, for a model that does not say
# sentence-transformers' ways from (text, token, dimension) to one vector a text, in the order in
# which it joins several. Each has the name of today's `pooling_mode`, and its older flag.
_POOLINGS: dict[tuple[str, str], Callable[[Tensor], Tensor]] = {
    ("cls", "cls_token"): lambda hidden: hidden[:, 0],
    ("max", "max_tokens"): lambda hidden: hidden.max(axis=1),
    ("mean", "mean_tokens"): lambda hidden: hidden.mean(axis=1),
    ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens"): (
        lambda hidden: hidden.sum(axis=1) / math.sqrt(hidden.shape[1])
    ),
    ("weightedmean", "weightedmean_tokens"): (
        lambda hidden: np.average(hidden, 1, np.arange(1, hidden.shape[1] + 1, dtype=np.float32))
    ),
    ("lasttoken", "lasttoken"): lambda hidden: hidden[:, -1],
}


@dataclass(frozen=True)
class Model:
    """What a run records about a model, and whether it reads more than English."""

    name: str
    digest: str
    multilingual: bool


@dataclass(frozen=True)
class Embedder(Model):
    """Texts to unit vectors."""

    _vectors: Memo[str, Tensor]

    def embed(self, texts: Sequence[str], *, remember: bool = True) -> Tensor:
        """Return one row for each text. A long text is the mean of its windows."""
        if not texts:
            return np.empty((0, 0), np.float32)
        vectors = np.stack(self._vectors(texts, remember))
        unit: Tensor = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

    def cosines(self, comparisons: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Tensor]:
        """Return a matrix for each pair of lists, with a row for each text of the first."""
        vectors = self.embed([text for left, right in comparisons for text in (*left, *right)])
        edges = np.cumsum([len(side) for comparison in comparisons for side in comparison])
        sides = np.split(vectors, edges)[:-1]
        return [left @ right.T for left, right in zip(sides[::2], sides[1::2], strict=True)]


@dataclass(frozen=True)
class Reranker(Model):
    """A cross-encoder that scores how well a passage answers a query."""

    _logits: Memo[Pair, Tensor]

    def score(self, pairs: Sequence[Pair], *, remember: bool = True) -> list[float]:
        """Return a logit for each (query, passage). A long passage scores as its best window."""
        return [float(windows[:, -1].max()) for windows in self._logits(pairs, remember)]


@dataclass(frozen=True)
class Entailment(Model):
    """A cross-encoder that says whether a premise entails or contradicts a hypothesis."""

    _logits: Memo[Pair, Tensor]
    _entails: int
    _contradicts: int | None

    def judge(self, pairs: Sequence[Pair]) -> list[tuple[float, float]]:
        """Return the probabilities of entailment and contradiction for each (premise, hypothesis).

        A long premise counts as its most supportive window.
        """
        verdicts = []
        for logits in self._logits(pairs):
            odds = np.exp(logits - logits.max(axis=1, keepdims=True))
            shares = odds / odds.sum(axis=1, keepdims=True)
            best = shares[shares[:, self._entails].argmax()].tolist()
            against = 0.0 if self._contradicts is None else best[self._contradicts]
            verdicts.append((best[self._entails], against))
        return verdicts


def log_odds(probability: float) -> float:
    """Return the logit, held within what the models can really tell apart."""
    held = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(held / (1 - held))


def load_embedder(config: Config, encoder: Any = None) -> Embedder:
    """Return the user's own encoder if there is one, else the model in `[models] embedding`."""
    if encoder is not None:
        return _own_embedder(encoder)
    return _embedder(config.models.embedding, _locate(config, config.models.embedding))


def load_reranker(config: Config) -> Reranker:
    """Return the model in `[models] reranker`."""
    network, logits = _classifier(_locate(config, config.models.reranker))
    return Reranker(config.models.reranker, network.digest, network.multilingual, logits)


def load_entailment(config: Config) -> Entailment:
    """Return the model in `[models] entailment`."""
    name = config.models.entailment
    network, logits = _classifier(_locate(config, name))
    labels = {str(v).lower(): int(k) for k, v in network.config.get("id2label", {}).items()}
    if "entailment" not in labels:
        raise UnavailableError(
            f'The model {name} has no label "entailment" in its config.json. '
            "Name a natural language inference model under [models]."
        )
    return Entailment(
        name,
        network.digest,
        network.multilingual,
        logits,
        labels["entailment"],
        labels.get("contradiction"),
    )


def _locate(config: Config, name: str) -> str:
    folder = config.folder / Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() or name.startswith((".", "~")) else name


@lru_cache(maxsize=2)
def _classifier(model: str) -> tuple[Network, Memo[Pair, Tensor]]:
    network = Network(model, classify=True)
    return network, Memo(lambda pairs: network.run(pairs, lambda logits: logits, network.longest))


@lru_cache(maxsize=2)
def _embedder(name: str, model: str) -> Embedder:
    network = Network(model, classify=False)
    poolings = _poolings(name, network.files.settings(POOLING))
    window = network.files.settings(WINDOW).get("max_seq_length", _EMBEDDING_WINDOW)

    def pool(hidden: Tensor) -> Tensor:
        if hidden.ndim == 2:  # the graph has pooled already
            return hidden
        return np.concatenate([pooling(hidden) for pooling in poolings], axis=1)

    def compute(texts: list[str]) -> list[Tensor]:
        windows = network.run(texts, pool, min(window, network.longest))
        return [rows.mean(axis=0) for rows in windows]

    return Embedder(name, network.digest, network.multilingual, Memo(compute))


def _poolings(model: str, settings: dict[str, Any]) -> list[Callable[[Tensor], Tensor]]:
    """Return the poolings that a model's settings name, or else the mean."""
    by_name = {name: pooling for (name, _), pooling in _POOLINGS.items()}
    flagged = [name for name, flag in _POOLINGS if settings.get(f"pooling_mode_{flag}")]
    given = settings.get("pooling_mode") or flagged or "mean"
    names = [str(name).lower() for name in (given if isinstance(given, list) else [given])]
    if not by_name.keys() >= set(names):
        raise UnavailableError(
            f"The model {model} pools by {given}, and ragmeter knows {', '.join(by_name)}. "
            "Name another under [models], or pass it to evaluate() as encoder."
        )
    return [by_name[name] for name in names]


def _own_embedder(encoder: Any) -> Embedder:
    """Wrap a function of a list of texts, a sentence-transformers model or a LangChain one."""
    encode = getattr(encoder, "encode", None) or getattr(encoder, "embed_documents", encoder)
    if isinstance(encoder, str) or not callable(encode):
        raise RagmeterError("encoder must be a function from a list of texts to their vectors.")

    def compute(texts: list[str]) -> list[Tensor]:
        vectors = np.asarray(encode(texts), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise RagmeterError(
                f"The encoder must give one vector of finite numbers for each of {len(texts)} "
                f"texts, but gave an array of shape {vectors.shape}."
            )
        return list(vectors)

    name = f"encoder {getattr(encoder, '__name__', type(encoder).__name__)}"
    # It has no files to hash, so its vector for a fixed text stands in for them.
    digest = hashlib.sha256(name.encode())
    with suppress(LookupError):  # a table of ready vectors does not know that text
        digest.update((compute(["Which encoder is this?"])[0].round(3) + 0).tobytes())
    return Embedder(name, digest.hexdigest(), True, Memo(compute))
