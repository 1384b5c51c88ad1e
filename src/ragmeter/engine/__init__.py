"""Joins the stages. `run.py` takes a run from its plan to its report, and is where to start."""
