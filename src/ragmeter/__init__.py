"""Tells whether a RAG system works, whether a change made it worse, and which stage is to blame.

Each name is imported when it is first used, so that importing the package costs next to nothing.
"""

from importlib import import_module

TYPE_CHECKING = False  # type checkers read this as true, and `typing` need not be imported
if TYPE_CHECKING:
    from ragmeter.engine.check import CheckedAnswer, check
    from ragmeter.engine.compare import compare, gate
    from ragmeter.engine.evaluate import aevaluate, evaluate
    from ragmeter.engine.report import Report, load
    from ragmeter.errors import CallError, InputError, RagmeterError, StoppedError, UnavailableError
    from ragmeter.metrics.declare import metric
    from ragmeter.pipeline.indexing import Ingested
    from ragmeter.pipeline.interface import Answer, Pipeline
    from ragmeter.records.case import Case, ExpectedTool, InConversation, Turn
    from ragmeter.records.comparison import (
        Comparison,
        Comparisons,
        Finding,
        GateResult,
        MetricChange,
    )
    from ragmeter.records.response import Context, Record, Response, Step, Usage
    from ragmeter.records.score import CheckedClaim, Checker, Result, Score
    from ragmeter.records.summary import Estimate, Summary
    from ragmeter.records.version import VERSION as __version__  # noqa: N811

__all__ = [
    "Answer",
    "CallError",
    "Case",
    "CheckedAnswer",
    "CheckedClaim",
    "Checker",
    "Comparison",
    "Comparisons",
    "Context",
    "Estimate",
    "ExpectedTool",
    "Finding",
    "GateResult",
    "InConversation",
    "Ingested",
    "InputError",
    "MetricChange",
    "Pipeline",
    "RagmeterError",
    "Record",
    "Report",
    "Response",
    "Result",
    "Score",
    "Step",
    "StoppedError",
    "Summary",
    "Turn",
    "UnavailableError",
    "Usage",
    "__version__",
    "aevaluate",
    "check",
    "compare",
    "evaluate",
    "gate",
    "load",
    "metric",
]

_HOMES = {
    "Answer": "pipeline.interface",
    "CallError": "errors",
    "Case": "records.case",
    "CheckedAnswer": "engine.check",
    "CheckedClaim": "records.score",
    "Checker": "records.score",
    "Comparison": "records.comparison",
    "Comparisons": "records.comparison",
    "Context": "records.response",
    "Estimate": "records.summary",
    "ExpectedTool": "records.case",
    "Finding": "records.comparison",
    "GateResult": "records.comparison",
    "InConversation": "records.case",
    "Ingested": "pipeline.indexing",
    "InputError": "errors",
    "MetricChange": "records.comparison",
    "Pipeline": "pipeline.interface",
    "RagmeterError": "errors",
    "Record": "records.response",
    "Report": "engine.report",
    "Response": "records.response",
    "Result": "records.score",
    "Score": "records.score",
    "Step": "records.response",
    "StoppedError": "errors",
    "Summary": "records.summary",
    "Turn": "records.case",
    "UnavailableError": "errors",
    "Usage": "records.response",
    "__version__": "records.version",
    "aevaluate": "engine.evaluate",
    "check": "engine.check",
    "compare": "engine.compare",
    "evaluate": "engine.evaluate",
    "gate": "engine.compare",
    "load": "engine.report",
    "metric": "metrics.declare",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'ragmeter' has no attribute {name!r}")
        home = import_module(f"ragmeter.{_HOMES[name]}")
        return getattr(home, "VERSION" if name == "__version__" else name)

    def __dir__() -> list[str]:
        return __all__
