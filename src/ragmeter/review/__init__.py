"""Lets people grade a run's answers, and measures the metrics against their grades."""
