"""Find an earlier run whose responses Deep can use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ragmeter.config.load import config_from_dict
from ragmeter.config.root import Config
from ragmeter.engine.plan import TargetPlan, make_plan
from ragmeter.errors import InputError
from ragmeter.records.run import Run
from ragmeter.store.run_folder import INFO, RUNS, open_run

RECORDING = "target's setup"
# Two runs that agree on these keys, on their cases and on their files asked the same of one target.
_RECORDING_KEYS = ("target", "seed", "trials", "sql", "models", "cache_dir")


def recording_hash(plan: TargetPlan) -> str:
    """Return the hash that the plan would have without the settings that only score."""
    config = plan.config
    written = {key: value for key, value in config.written.items() if key in _RECORDING_KEYS}
    bare = config_from_dict(written | {"metrics": ["pass_rate"]}, folder=config.folder)
    return make_plan(bare, cases=plan.dataset, target=plan.target).sha256


def reusable_run(plan: TargetPlan, out: Path | None) -> Path | None:
    """Return the newest finished Standard or Deep run that asked the same of the same target."""
    found = (
        run
        for run in _runs_near(plan.config, out)
        if run.info.fingerprints.get(RECORDING) == plan.fingerprints[RECORDING]
        and not run.too_many_errors
    )
    newest = max(found, key=lambda run: (run.info.kind == "run", run.info.created), default=None)
    return newest.path if newest else None


def _runs_near(config: Config, out: Path | None) -> Iterator[Run]:
    parents = [RUNS, Path(), config.folder / RUNS, config.folder, *([out.parent] if out else [])]
    for parent in {parent.resolve(): parent for parent in reversed(parents)}.values():
        for info in parent.glob(f"*/{INFO}"):
            with suppress(InputError):  # unfinished, or no run of ours
                yield open_run(info.parent, verify=False)
