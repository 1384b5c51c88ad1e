"""Scoring live traffic. `run.py` tells it from a request to a sealed window."""
