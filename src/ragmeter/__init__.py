"""Tells whether a RAG system works, whether a change made it worse, and which stage is to blame.

Each name is imported when it is first used, so that importing the package costs next to nothing.
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers read this as true, and `typing` need not be imported
if TYPE_CHECKING:
    from ragmeter.engine.comparing import compare, gate
    from ragmeter.engine.evaluating import aevaluate, evaluate
    from ragmeter.engine.report import Report, load
    from ragmeter.errors import InputError, RagmeterError
    from ragmeter.metrics.custom import metric
    from ragmeter.pipeline.interface import Pipeline
    from ragmeter.records.case import Case
    from ragmeter.records.comparison import Comparison, GateResult
    from ragmeter.records.response import Context, Response
    from ragmeter.records.score import Score
    from ragmeter.records.version import VERSION as __version__  # noqa: N811

__all__ = [
    "Case",
    "Comparison",
    "Context",
    "GateResult",
    "InputError",
    "Pipeline",
    "RagmeterError",
    "Report",
    "Response",
    "Score",
    "__version__",
    "aevaluate",
    "compare",
    "evaluate",
    "gate",
    "load",
    "metric",
]

_HOMES = {
    "Case": "records.case",
    "Comparison": "records.comparison",
    "Context": "records.response",
    "GateResult": "records.comparison",
    "InputError": "errors",
    "Pipeline": "pipeline.interface",
    "RagmeterError": "errors",
    "Report": "engine.report",
    "Response": "records.response",
    "Score": "records.score",
    "__version__": "records.version",
    "aevaluate": "engine.evaluating",
    "compare": "engine.comparing",
    "evaluate": "engine.evaluating",
    "gate": "engine.comparing",
    "load": "engine.report",
    "metric": "metrics.custom",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'ragmeter' has no attribute {name!r}")
        home = import_module(f"ragmeter.{_HOMES[name]}")
        return getattr(home, "VERSION" if name == "__version__" else name)

    def __dir__() -> list[str]:
        return __all__
