"""Pass or fail a run."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from ragmeter.config.sections import GateConfig
from ragmeter.gating.columns import PASS_RATE, Columns, read_columns
from ragmeter.gating.compare import compare_columns, label
from ragmeter.gating.pairing import examples
from ragmeter.gating.regression import worst_first
from ragmeter.gating.thresholds import all_cached, threshold_findings
from ragmeter.records.comparison import Comparison, Finding, GateResult
from ragmeter.records.run import Run
from ragmeter.text.safe import counted, one_line

_EXIT_CODES = {"fail": 1, "unmeasured": 3}
_EXPLAINED_CASES = 10


def gate_run(
    run: Run, baselines: Sequence[Run], config: GateConfig, known: Sequence[Finding] = ()
) -> GateResult:
    """Apply every rule. `known` holds what came up while looking for the baselines."""
    columns = read_columns(run)
    comparison = Comparison(candidate=label(run, "candidate"), detect=config.detect)
    if baselines:
        comparison = compare_columns(baselines, columns, config)
    findings = [*comparison.findings, *threshold_findings(run, config), *_critical(columns), *known]
    if not findings:
        message = "Nothing is gated. Give a baseline or a min, or mark some cases critical."
        findings.append(Finding("baseline", "warn", message))
    if run.summary.stopped:
        findings.insert(0, Finding("errors", "unmeasured", "The run stopped early."))
    elif run.too_many_errors:
        message = (
            f"{run.summary.error_cases:,} of {counted(run.summary.cases, 'case')} had an error, "
            "more than max_error_share allows."
        )
        findings.insert(0, Finding("errors", "unmeasured", message))
    if all_cached(run):
        message = (
            "Every response came from the cache, so the target was not called. If it has changed, "
            "change target.version."
        )
        findings.append(Finding("cache", "warn", message))
    findings = worst_first(findings)
    worst = findings[0].status
    decided = replace(
        comparison, verdict="fail" if worst == "unmeasured" else worst, findings=findings
    )
    return GateResult(**asdict(decided), rule=config.rule, exit_code=_EXIT_CODES.get(worst, 0))


def _critical(columns: Columns) -> Iterator[Finding]:
    """Hold critical cases to a pass on every trial."""
    passed = columns.metrics[PASS_RATE].means
    failing = np.flatnonzero(columns.critical & (passed < 1))
    for case in failing[:_EXPLAINED_CASES]:
        cause = columns.diagnosis(case)
        reason = one_line(columns.reason(case) or "no reason was given", 200).rstrip(".")
        message = f"The critical case {examples([columns.ids[case]])} failed ({cause}): {reason}."
        yield Finding("critical", "fail", message)
    if (more := len(failing) - _EXPLAINED_CASES) > 0:
        yield Finding("critical", "fail", f"{counted(more, 'more critical case')} failed.")
    unchecked = [columns.ids[case] for case in np.flatnonzero(columns.critical & np.isnan(passed))]
    if unchecked:
        message = (
            f"No check applies to {counted(len(unchecked), 'critical case')} "
            f"({examples(unchecked)}). Add references or other labels."
        )
        yield Finding("critical", "warn", message)
    elif columns.critical.any() and not len(failing):
        count = counted(int(columns.critical.sum()), "critical case")
        yield Finding("critical", "pass", f"{count} passed.")
