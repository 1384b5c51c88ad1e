"""Scoring: the metric interface, the registry, the scorer and one file per family."""
