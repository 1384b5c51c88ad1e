"""`[models]`: the local models."""

from typing import Annotated

from msgspec import Meta

from ragmeter.config.base import Section

ModelName = Annotated[str, Meta(min_length=1)]


class ModelsConfig(Section, frozen=True, kw_only=True):
    """Each model is a name on the Hugging Face hub, or a folder relative to the config."""

    entailment: ModelName = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    embedding: ModelName = "Xenova/all-MiniLM-L6-v2"
    reranker: ModelName = "cross-encoder/ms-marco-MiniLM-L6-v2"
