"""What a run remembers of how it was made."""

import platform
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from ragmeter.config.root import Config
from ragmeter.config.user_code import function_source, source_files
from ragmeter.engine.freezing import Frozen
from ragmeter.metrics.base import Metric
from ragmeter.records.run import RunInfo
from ragmeter.records.version import VERSION
from ragmeter.store.files import sha256_of

# The libraries whose release can move a score.
_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "bm25s", "duckdb")


def metric_sources(config: Config, metrics: Iterable[Metric]) -> dict[str, str]:
    """Return the source of the user's own metrics, by file name."""
    files: dict[str, str] = {}
    for spec in config.custom_metrics:
        files |= source_files(spec, config)
    for metric in metrics:
        if metric.function is not None:
            source = function_source(metric.function)
            if not any(source in text for text in files.values()):
                name = "".join(each if each.isalnum() else "_" for each in metric.name)
                files[f"metric_{name}.py"] = source
    return files


def source_hashes(sources: Mapping[str, str]) -> dict[str, str]:
    return {f"source:{name}": sha256_of(text) for name, text in sorted(sources.items())}


def new_info(
    kind: Literal["run", "score", "replay"], config: Config, frozen: Frozen, **fields: Any
) -> RunInfo:
    """Describe a run that starts now. Names come from the saved config, with variables unread."""
    # The config's name for its own cases does not fit rows from another file.
    named = config.saved.get("cases_name") if kind != "score" or config.cases is None else None
    return RunInfo(
        kind=kind,
        name=config.saved.get("name"),
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        cases_name=named or config.secrets.hide_in(frozen.name),
        cases_sha256=frozen.cases.sha256,
        config=config.saved,
        config_folder=config.secrets.hide(str(config.folder)),
        **fields,
    )


def versions() -> dict[str, str]:
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    libraries = {name: str(version) for name, version in loaded.items() if version}
    return {"ragmeter": VERSION, "python": platform.python_version(), **libraries}


def git_commit(folder: Path) -> str | None:
    """Return the commit that is checked out around a folder, if there is one."""
    if not any((each / ".git").exists() for each in (folder, *folder.parents)):
        return None
    import subprocess

    command = ["git", "-C", str(folder), "rev-parse", "--verify", "HEAD"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
