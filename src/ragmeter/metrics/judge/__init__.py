"""Metrics scored by an LLM judge, with one call per case for all of them."""

from ragmeter.metrics.judge.family import METRICS, rubric_metrics

__all__ = ["METRICS", "rubric_metrics"]
