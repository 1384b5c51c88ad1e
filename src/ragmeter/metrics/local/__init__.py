"""Metrics that run small models on this machine. The models load on first use."""

from ragmeter.metrics.declare import metrics_in
from ragmeter.metrics.local import correctness, facts, grounding, precision, similarity

METRICS = [
    metric
    for module in (grounding, correctness, facts, precision, similarity)
    for metric in metrics_in(module)
]
