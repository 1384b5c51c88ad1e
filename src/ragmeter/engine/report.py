"""The object that an evaluation returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ragmeter.errors import import_extra
from ragmeter.records.comparison import GateResult
from ragmeter.records.run import Run
from ragmeter.reports.json_report import json_chunks
from ragmeter.store.run_folder import GATE, open_run, read_json


@dataclass(frozen=True, repr=False)
class Report(Run):
    """A scored run. `gate` is the decision of its config's gate, if it had one."""

    gate: GateResult | None = None

    @classmethod
    def of(cls, run: Run, gate: GateResult | None = None) -> "Report":
        return cls(run.info, run.summary, run.rows, run.path, gate)

    @property
    def exit_code(self) -> int:
        """0, or 1 when the gate failed, or 3 when the run could not measure."""
        if self.summary.stopped or self.too_many_errors:
            return 3
        return 0 if self.gate is None else self.gate.exit_code

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        document: dict[str, Any] = msgspec.json.decode(b"".join(json_chunks(self, self.gate)))
        return document

    def to_pandas(self) -> Any:
        """Return a data frame with a row per case and trial, and a column per metric."""
        from ragmeter.reports.flat import flat_rows

        pandas = import_extra("pandas", "pandas", "to_pandas()")
        header, rows = flat_rows(self)
        return pandas.DataFrame(rows, columns=header).astype(
            dict.fromkeys(self.summary.metrics, float)
        )

    def to_html(self) -> str:
        """Return the report as one page that needs no other file."""
        from ragmeter.engine.pages import run_page

        return b"".join(run_page(self)).decode()

    def _repr_html_(self) -> str:
        from ragmeter.engine.pages import notebook_frame

        return notebook_frame(self)

    def __repr__(self) -> str:
        from ragmeter.reports.run_blocks import run_blocks
        from ragmeter.reports.text import to_text

        return to_text(run_blocks(self, self.gate))


def load(path: str | os.PathLike[str]) -> Report:
    """Open a saved run, refusing one that was edited. No code in its folder is run."""
    return Report.of(open_run(path), saved_gate(Path(path)))


def saved_gate(folder: Path) -> GateResult | None:
    """Return what a run's gate decided, if it had one."""
    return read_json(folder / GATE, GateResult) if (folder / GATE).is_file() else None
