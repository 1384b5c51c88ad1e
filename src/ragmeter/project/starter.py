"""The files that `ragmeter init` writes: a project that runs as it is."""

from pathlib import Path

import msgspec

from ragmeter.errors import InputError
from ragmeter.store.files import write_atomic

TEMPLATES = Path(__file__).parent / "templates"
_PAGES = ("billing.md", "restore.md", "teams.md")
_UNANSWERABLE = "android-app"


def write_starter(folder: Path) -> list[Path]:
    """Write the starter files and return their paths. If any exists already, write none."""
    files = {
        folder / "ragmeter.toml": (TEMPLATES / "ragmeter.toml").read_bytes(),
        folder / "cases.jsonl": _sample_cases(),
        **{
            folder / "corpus" / page: (TEMPLATES / "demo/corpus" / page).read_bytes()
            for page in _PAGES
        },
        folder / ".github/workflows/ragmeter.yml": (TEMPLATES / "workflow.yml").read_bytes(),
    }
    for path in files:
        if path.exists() or path.is_symlink():
            raise InputError(
                path, None, "already exists, so nothing was written. Name another folder."
            )
    for path, content in files.items():
        write_atomic(path, content)
    return list(files)


def _sample_cases() -> bytes:
    """Return the demo's cases about the sample pages, and one that they cannot answer."""

    def wanted(line: bytes) -> bool:
        case = msgspec.json.decode(line)
        on_a_page = case["category"] == "fact" and case["relevant_sources"][0] in _PAGES
        return on_a_page or bool(case["id"] == _UNANSWERABLE)

    lines = (TEMPLATES / "demo/cases.jsonl").read_bytes().splitlines(keepends=True)
    return b"".join([line for line in lines if wanted(line)])
