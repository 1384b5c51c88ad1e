"""Ready-made experiments on the built-in pipeline. None of them calls a generator."""

from ragmeter.levels.ablations.run import ablation_tables

__all__ = ["ablation_tables"]
