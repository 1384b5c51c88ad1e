"""The demo: a baseline, a false claim with a valid source, and a change for the worse."""

import shutil
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from ragmeter.api.comparing import compare
from ragmeter.api.evaluation import Options
from ragmeter.api.freezing import Selection
from ragmeter.api.planning import make_plan
from ragmeter.api.report import Report
from ragmeter.api.running import run_plan
from ragmeter.api.scoring import score_rows
from ragmeter.config.load import config_from_dict, load_config, with_settings
from ragmeter.data.comparison import Comparison
from ragmeter.store.files import writing
from ragmeter.store.run_writer import check_out
from ragmeter.workflows.starter import TEMPLATES

# A plausible attempt to save tokens: tiny chunks, and only the best one.
WORSE = {"chunk_size": 70, "k": 1}
_CLAIM_METRICS = ["target_source", "citation_validity", "faithfulness", "grounded"]


@dataclass(frozen=True)
class Demo:
    folder: Path
    baseline: Report
    collected: Report
    worse: Report
    comparison: Comparison


def free_folder() -> Path:
    names = (Path(f"ragmeter-demo{f'-{number}' if number > 1 else ''}") for number in count(1))
    return next(name for name in names if not name.exists())


def run_demo(folder: Path, options: Options) -> Demo:
    """Copy the demo project into a new folder, and make its runs there."""
    check_out(folder, resume=False)
    with writing(folder):
        shutil.copytree(TEMPLATES / "demo", folder, copy_function=shutil.copyfile)

    def into(name: str) -> Options:
        return replace(options, out=folder / "runs" / name, lenient=True, gated=False)

    config = load_config(folder / "ragmeter.toml")
    baseline = run_plan(make_plan(config, Selection()), into("baseline"))
    claims = config_from_dict(
        {"name": "collected", "metrics": _CLAIM_METRICS}, folder=config.folder
    )
    collected = score_rows(folder / "collected.jsonl", claims, into("collected"))
    changed = with_settings(config, name="worse", target=config.written["target"] | WORSE)
    worse = run_plan(make_plan(changed, Selection()), into("worse"))
    comparison = compare(baseline, worse)
    assert isinstance(comparison, Comparison)
    return Demo(folder, baseline, collected, worse, comparison)
