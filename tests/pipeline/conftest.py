import shutil
from pathlib import Path

import pytest

from ragmeter.pipeline.interface import Pipeline

DOCS = Path(__file__).parent / "docs"


@pytest.fixture
def docs(tmp_path):
    """A copy of the manual of a fictional product, free to change."""
    return shutil.copytree(DOCS, tmp_path / "docs")


@pytest.fixture
def pipeline(tmp_path):
    """Make pipelines that keep their files in the test's folder and are closed after it."""
    made = []

    def make(**settings):
        made.append(Pipeline(cache_dir=tmp_path / "cache", **settings))
        return made[-1]

    yield make
    for each in made:
        each.close()
