"""Tells whether a RAG system works, whether a change made it worse, and which stage is to blame.

Each name is imported when it is first used, so that importing the package costs next to nothing.
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers read this as true, and `typing` need not be imported
if TYPE_CHECKING:
    from ragmeter.api.comparing import compare, gate
    from ragmeter.api.evaluating import aevaluate, evaluate
    from ragmeter.api.report import Report, load
    from ragmeter.data.case import Case
    from ragmeter.data.comparison import Comparison, GateResult
    from ragmeter.data.response import Context, Response
    from ragmeter.data.score import Score
    from ragmeter.data.version import VERSION as __version__  # noqa: N811
    from ragmeter.errors import InputError, RagmeterError
    from ragmeter.metrics.custom import metric
    from ragmeter.pipeline.interface import Pipeline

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
    "Case": "data.case",
    "Comparison": "data.comparison",
    "Context": "data.response",
    "GateResult": "data.comparison",
    "InputError": "errors",
    "Pipeline": "pipeline.interface",
    "RagmeterError": "errors",
    "Report": "api.report",
    "Response": "data.response",
    "Score": "data.score",
    "__version__": "data.version",
    "aevaluate": "api.evaluating",
    "compare": "api.comparing",
    "evaluate": "api.evaluating",
    "gate": "api.comparing",
    "load": "api.report",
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
