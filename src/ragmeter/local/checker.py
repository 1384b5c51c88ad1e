"""Turn the signals of support and agreement into probabilities, with a few fitted weights."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from ragmeter.config.sections import ModelsConfig
from ragmeter.local.agreement import Attempt, agreement_signals
from ragmeter.local.encoders import Embedder, Entailment
from ragmeter.local.evidence import Sentence
from ragmeter.local.support import Check, Reading, read_claims

Weights = Mapping[str, Mapping[str, float]]

# Written by scripts/fit_checker.py: for each entailment model, its digest and its weights.
_FITTED: dict[str, Any] = json.loads(files(__package__).joinpath("weights.json").read_bytes())
DEFAULT_WEIGHTS: Weights = _FITTED[ModelsConfig().entailment]["weights"]
_ON_TOPIC = 0.3  # with fewer of the claim's words, a "contradiction" is only another subject


class Support(NamedTuple):
    """The verdict on one claim, its probability of being supported, and the sentences behind it."""

    verdict: Literal["supported", "contradicted", "unsupported"]
    score: float
    evidence: Sequence[Sentence] = ()


@dataclass(frozen=True)
class Checker:
    """The two models, with the weights that belong to the entailment model."""

    entailment: Entailment
    embedder: Embedder
    weights: Weights

    def supports(self, checks: Sequence[Check]) -> list[list[Support]]:
        """Judge every claim of every check."""
        readings = read_claims(checks, self.entailment, self.embedder)
        return [[self._support(reading) for reading in each] for each in readings]

    def agreements(self, attempts: Sequence[Attempt]) -> list[tuple[float, str]]:
        """Return how likely each answer is to agree with a reference, and with which one."""
        return [
            max((_probability(self.weights["agreement"], s), reference) for reference, s in each)
            for each in agreement_signals(attempts, self.entailment)
        ]

    def _support(self, reading: Reading | None) -> Support:
        if reading is None:
            return Support("unsupported", 0.0)
        signals = reading.signals
        score = _probability(self.weights["support"], signals)
        if score >= 0.5:
            return Support("supported", score, reading.evidence)
        if signals["contradiction"] >= 0.5 and signals["coverage"] >= _ON_TOPIC:
            return Support("contradicted", score, reading.evidence)
        return Support("unsupported", score)


def fitted_weights(model: Entailment) -> Weights | None:
    """Find the weights for a model by its name, or for a copy in a folder by its digest."""
    for name, fitted in _FITTED.items():
        if model.name == name or model.digest == fitted["digest"]:
            return dict(fitted["weights"])
    return None


def _probability(weights: Mapping[str, float], signals: Mapping[str, float]) -> float:
    total = weights["bias"] + sum(weights[name] * value for name, value in signals.items())
    return 1 / (1 + math.exp(-total))
