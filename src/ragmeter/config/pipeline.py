"""`[target]` with `kind = "pipeline"`: the built-in pipeline."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from ragmeter.config.base import Concurrency, Count, CountOrZero, Positive, Share, check_url
from ragmeter.config.models import ModelName
from ragmeter.config.provider import ProviderConfig
from ragmeter.config.target import TargetConfig

IndexName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,99}\Z")]

# The recorder paces, retries and prices calls. Done inside the pipeline, they would go uncounted.
_RECORDER_KEYS = ("concurrency", "retries", "requests_per_minute", "tokens_per_minute", "prices")


class PipelineConfig(TargetConfig, frozen=True, kw_only=True, tag="pipeline"):
    """Retrieval and answering over a corpus.

    `k` chunks are retrieved, and `budget` says how many of them the answerer sees. `source_first`
    is a number of documents to pick before any chunk. `embedder` and `generator` name providers;
    without them, embeddings come from a local model and answers are quoted from the chunks.
    """

    corpus: Path
    index: IndexName | None = None
    chunk_size: Count = 800
    chunk_overlap: CountOrZero | None = None
    language: str = "english"
    planner: bool = True
    k: Count = 5
    retriever: Literal["bm25", "dense", "hybrid"] = "bm25"
    source_first: Count | None = None
    rerank: bool = False
    rerank_depth: Count = 10
    embedding_model: ModelName | None = None
    embedder: ProviderConfig | None = None
    query_instruction: str = ""
    cache_vectors: bool = False
    vector_store: Literal["memory", "qdrant"] = "memory"
    qdrant_url: str | None = None
    qdrant_api_key_env: str | None = None
    budget: Literal["full", "adaptive"] | Count = "full"
    compress: bool = False
    compress_to: Share = 0.5
    min_evidence: Share = 0.4
    generator: ProviderConfig | None = None
    concurrency: Concurrency = 1
    timeout_s: Positive = 300.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_url("qdrant_url", self.qdrant_url)
        if 2 * (self.chunk_overlap or 0) > self.chunk_size:
            raise ValueError("chunk_overlap may be at most half of chunk_size")
        if self.qdrant_url and self.vector_store != "qdrant":
            raise ValueError('qdrant_url needs vector_store = "qdrant"')
        if self.qdrant_api_key_env is not None and not self.qdrant_api_key_env.isidentifier():
            raise ValueError("qdrant_api_key_env must name an environment variable")
        if self.embedder and self.embedder.provider != "ollama":
            raise ValueError('the embedder\'s provider must be "ollama"')
        if self.embedder and self.embedding_model:
            raise ValueError("give embedding_model for a local model or embedder, not both")
        for name, provider in (("generator", self.generator), ("embedder", self.embedder)):
            for key in _RECORDER_KEYS:
                if provider and getattr(provider, key) != getattr(ProviderConfig(model=name), key):
                    raise ValueError(
                        f"{name} cannot have {key}. Set concurrency, retries, requests_per_minute "
                        "and prices under [target], where each call is counted"
                    )

    @property
    def strategy(self) -> str:
        """How chunks are found, such as "hybrid+rerank"."""
        first = "source_first+" if self.source_first else ""
        return first + self.retriever + ("+rerank" if self.rerank else "")
