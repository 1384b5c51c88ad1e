"""A program written for a release keeps working, so no name may leave public_names.txt."""

import inspect
import runpy
import subprocess
import sys
from pathlib import Path

from msgspec import inspect as types

import ragmeter
from ragmeter.cli.main import COMMANDS
from ragmeter.config.root import Config, Settings
from ragmeter.engine.evaluating import Keywords
from ragmeter.metrics.registry import ALIASES, catalogue

HERE = Path(__file__).parent
REFERENCE = runpy.run_path(HERE.parents[1] / "scripts/write_reference.py")


def python_names():
    for name in ragmeter.__all__:
        yield name
        public = getattr(ragmeter, name)
        if inspect.isfunction(public):
            yield from (f"{name}({each})" for each in inspect.signature(public).parameters)
        yield from (f"{name}.{field}" for field in getattr(public, "__struct_fields__", ()))
    yield from (f"evaluate({name})" for name in Keywords.__annotations__)
    for name in ("to_dict", "to_pandas", "to_html", "exit_code", "path", "gate"):
        yield from [f"Report.{name}"] * hasattr(ragmeter.Report, name)
    yield from (f"Pipeline.{name}" for name in dir(ragmeter.Pipeline) if name[0] != "_")


def config_keys(table, path=""):
    for field in table.fields:
        yield path + field.name
        for node in REFERENCE["members"](field.type):
            if isinstance(node, types.StructType):
                kind = f"[{node.tag}]" if node.tag else ""
                yield from config_keys(node, f"{path}{field.name}{kind}.")


def public_names():
    """Return one line per kind of name and owner, with its names sorted."""
    groups = {
        "python": python_names(),
        "config": config_keys(types.type_info(Settings)),
        "metrics": [*(each.name for each in catalogue(Config()) if not each.function), *ALIASES],
    }
    for command in COMMANDS:
        actions = REFERENCE["arguments_of"](command)
        groups[f"ragmeter {command}"] = [flag for each in actions for flag in each.option_strings]
    return {group: sorted(set(names)) for group, names in groups.items()}


def test_the_public_names_are_the_pinned_ones():
    pinned = {}
    for part in (HERE / "public_names.txt").read_text().split("# ")[1:]:
        group, _, names = part.partition("\n")
        pinned[group] = names.split()
    assert public_names() == pinned


def imported_by(code, cwd):
    listing = "import sys; print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", f"{code}\n{listing}"],
        cwd=cwd,
        capture_output=True,
        text=True,
        check=True,
    )
    return set(done.stderr.split())


def test_importing_the_package_loads_none_of_it(tmp_path):
    loaded = imported_by("import ragmeter", tmp_path)
    assert {name for name in loaded if name.startswith(("ragmeter", "numpy", "msgspec"))} == {
        "ragmeter"
    }


def test_text_metrics_load_no_network_model_or_pipeline_code(tmp_path):
    code = """import ragmeter
rows = [{"question": "q", "references": ["a"], "answer": "a"}]
ragmeter.evaluate(rows, metrics=["exact_match"], out="run")"""
    heavy = {"aiohttp", "asyncio", "onnxruntime", "pandas", "duckdb", "bm25s", "ragmeter.pipeline"}
    assert imported_by(code, tmp_path) & heavy == set()
