"""`--level`: how much of a suite to run."""

from ragmeter.levels.planning import level_plan
from ragmeter.levels.running import run_level

__all__ = ["level_plan", "run_level"]
