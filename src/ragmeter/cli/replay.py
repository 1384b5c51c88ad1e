"""`ragmeter replay`."""

import argparse
from pathlib import Path

from ragmeter.cli import common, evaluating, output
from ragmeter.config.load import DEFAULT_PATH, load_config
from ragmeter.config.root import Config
from ragmeter.engine.replay import plan_replay, saved_config
from ragmeter.engine.run import run_plan
from ragmeter.metrics.declare import declare_configured
from ragmeter.records.run import Run
from ragmeter.store.run_folder import check_out, open_run


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="a saved run")
    add("-c", "--config", type=Path, metavar="FILE", help="score by this config, not the run's own")
    common.add_metrics(parser)
    evaluating.add_saving(parser, "save the new scores as a run in this new folder")


def run(args: argparse.Namespace) -> int:
    saved = open_run(args.run)
    config = load_config(args.config) if args.config else _own_config(saved, args.run)
    output.secrets.append(config.secrets)
    check_out(args.out, resume=args.resume)
    report = run_plan(plan_replay(saved, config, args.metrics), evaluating.options_of(args))
    return evaluating.show(report, args)


def _own_config(saved: Run, folder: Path) -> Config:
    """Return the run's settings. Custom metrics come from the project's config, never the run's."""
    in_project = DEFAULT_PATH.exists() and not Path.cwd().is_relative_to(folder.resolve())
    if in_project and saved.info.config.get("custom_metrics"):
        declare_configured(load_config(DEFAULT_PATH))
    return saved_config(saved)
