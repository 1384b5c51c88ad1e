"""The `ragmeter_gate` fixture.

pytest imports this module on every start, so the rest of ragmeter loads only when a test gates.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

    from ragmeter.records.comparison import GateResult

_WARNING = "ragmeter warning"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ragmeter").addoption(
        "--ragmeter-baseline",
        metavar="RUN",
        help="the baseline of every ragmeter_gate call that names none: a run or a folder of runs",
    )


@pytest.fixture
def ragmeter_gate(request: pytest.FixtureRequest) -> Callable[..., GateResult]:
    """Call it like `ragmeter.gate`. A failed gate fails the test, with the gate's explanation."""

    def check(run: Any, baseline: Any = None, **settings: Any) -> GateResult:
        from ragmeter.engine.compare import gate
        from ragmeter.reports.blocks import to_text
        from ragmeter.reports.comparison_blocks import comparison_blocks

        if baseline is None and (given := request.config.getoption("ragmeter_baseline")):
            baseline = request.config.invocation_params.dir / given
        result = gate(run, baseline, **settings)
        if not result.passed:
            pytest.fail(to_text(comparison_blocks(result)), pytrace=False)
        # Not `warnings.warn`: where warnings are errors, that would turn a warning into a failure.
        request.node.user_properties += [
            (_WARNING, finding.message) for finding in result.findings if finding.status == "warn"
        ]
        return result

    return check


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    warnings = [
        f"{report.nodeid}: {message}"
        for report in terminalreporter.stats.get("passed", ())
        for name, message in report.user_properties
        if name == _WARNING
    ]
    if warnings:
        terminalreporter.section("ragmeter gate warnings", yellow=True)
        terminalreporter.line("\n".join(warnings))
