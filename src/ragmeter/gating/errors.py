"""Whether a run had too many errors to be a measurement."""

from ragmeter.config.root import Settings
from ragmeter.data.run import Run
from ragmeter.text.safe import counted


def too_many_errors(run: Run, limit: float | None = None) -> str | None:
    """Say by how much a run is over `limit`, which defaults to the one that it was made with."""
    if limit is None:
        limit = run.info.config.get("max_error_share", Settings().max_error_share)
    errors, cases = run.summary.error_cases, run.summary.cases
    if not errors or errors / cases <= limit:
        return None
    return f"{errors:,} of {counted(cases, 'case')} had an error, and max_error_share is {limit:g}"
