"""Data frames and data sets, and the files that they write, with the real libraries."""

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.reading import read, refusal, texts

ROWS = [
    {
        "id": 7,
        "question": "Hot?",
        "reference": "Yes",
        "answer": "It's hot.",
        "contexts": ['Tea\'s "hot".\nVery.', "绿茶"],
        "relevant": [1, 2],
        "hop_depth": 2,
    },
    {"id": 8, "question": "Cold?", "answer": "No", "contexts": ["Ice."]},
]
COLUMNS = {name: [row.get(name) for row in ROWS] for name in ROWS[0]}
OBJECTS = {
    "pandas": lambda: pd.DataFrame(ROWS),
    "pandas with nullable types": lambda: pd.DataFrame(ROWS).convert_dtypes(),
    "pandas indexed by id": lambda: pd.DataFrame(ROWS).set_index("id"),
    "pandas with NumPy cells": lambda: pa.table(COLUMNS).to_pandas(),
    "Polars": lambda: pl.DataFrame(COLUMNS),
    "lazy Polars": lambda: pl.LazyFrame(COLUMNS),
    "Arrow": lambda: pa.table(COLUMNS),
    "data set": lambda: datasets.Dataset.from_dict(COLUMNS),
    "streamed data set": lambda: datasets.Dataset.from_dict(COLUMNS).to_iterable_dataset(),
    "data set with one split": lambda: datasets.DatasetDict(a=datasets.Dataset.from_dict(COLUMNS)),
    "columns": lambda: COLUMNS,
    "columns of Series": lambda: dict(pd.DataFrame(ROWS).items()),
    "generator": lambda: iter(ROWS),
}
WRITERS = {
    "CSV": lambda frame, path: frame.to_csv(path),
    "Excel": lambda frame, path: frame.to_excel(path, engine="openpyxl"),
    "Parquet": lambda frame, path: frame.to_parquet(path),
    "JSONL": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    **{
        f"JSON by {orient}": lambda frame, path, orient=orient: frame.to_json(path, orient=orient)
        for orient in ("records", "columns", "index", "split")
    },
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_every_object_gives_the_same_cases(kind):
    assert read(OBJECTS[kind]()).pairs == read(ROWS).pairs


@pytest.mark.parametrize("kind", WRITERS)
def test_a_file_written_by_pandas_keeps_every_context(tmp_path, kind):
    WRITERS[kind](pd.DataFrame(ROWS), tmp_path / "cases.xlsx")
    found = read(tmp_path / "cases.xlsx")
    assert found.pairs == read(ROWS).pairs
    assert texts(found.responses[0]) == ['Tea\'s "hot".\nVery.', "绿茶"]


def test_a_csv_read_back_by_pandas_still_has_its_lists(tmp_path):
    pd.DataFrame(ROWS).to_csv(tmp_path / "a.csv", index=False)
    assert read(pd.read_csv(tmp_path / "a.csv")).pairs == read(ROWS).pairs


def test_whole_numbers_beside_an_empty_cell_stay_whole():
    frame = pd.DataFrame({"question": ["Q", "R"], "reference": [8080, None]})
    assert [case.references for case in read(frame).cases] == [["8080"], []]


def test_grades_survive_parquet_filling_in_every_key(tmp_path):
    rows = [{"question": "Q", "relevant": {"a": 2}}, {"question": "R", "relevant": {"b": 1}}]
    pd.DataFrame(rows).to_parquet(tmp_path / "a")
    assert [case.relevant for case in read(tmp_path / "a").cases] == [{"a": 2.0}, {"b": 1.0}]


def test_of_several_splits_one_has_to_be_named():
    part = datasets.Dataset.from_dict(COLUMNS)
    assert 'Choose from "a", "b"' in refusal(datasets.DatasetDict(a=part, b=part))


def test_columns_of_different_lengths_are_refused():
    assert '"question" 2, "answer" 1' in refusal({"question": ["Q", "R"], "answer": ["A"]})


def test_a_damaged_parquet_file_is_refused(save):
    assert "cannot be read as Parquet" in refusal(save(b"PAR1 and nothing more"))
