"""`[target]` with `kind = "pipeline"`: the built-in pipeline."""

from pathlib import Path

from ragmeter.config.base import Concurrency, Count, CountOrZero, Share
from ragmeter.config.target import TargetConfig


class PipelineConfig(TargetConfig, frozen=True, kw_only=True, tag="pipeline"):
    """Retrieval and answering over a corpus."""

    corpus: Path
    k: Count = 5
    chunk_size: Count = 800
    chunk_overlap: CountOrZero | None = None
    language: str = "english"
    min_evidence: Share = 0.4
    concurrency: Concurrency = 1
