"""Turn the signals of support and agreement into probabilities, with a few fitted weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ragmeter.local.encoders import Embedder, Entailment
from ragmeter.local.evidence import Sentence
from ragmeter.local.manifest import probability, weighted
from ragmeter.local.support import Check, Reading, read_claims

_WEIGHTS = {
    "bias": -0.45,
    "entailment": 0.274,
    "contradiction": -1.048,
    "coverage": 1.527,
    "unseen_specifics": -1.352,
    "splicing": -2.339,
}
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

    def supports(self, checks: Sequence[Check]) -> list[list[Support]]:
        """Judge every claim of every check."""
        readings = read_claims(checks, self.entailment, self.embedder)
        return [[self._support(reading) for reading in each] for each in readings]

    def _support(self, reading: Reading | None) -> Support:
        if reading is None:
            return Support("unsupported", 0.0)
        signals = reading.signals
        score = probability(weighted(_WEIGHTS, signals))
        if score >= 0.5:
            return Support("supported", score, reading.evidence)
        if signals["contradiction"] >= 0.5 and signals["coverage"] >= _ON_TOPIC:
            return Support("contradicted", score, reading.evidence)
        return Support("unsupported", score)
