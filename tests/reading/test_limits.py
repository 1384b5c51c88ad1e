"""Input past a limit is refused with that limit."""

import gzip
import io
import json
import tracemalloc
import zipfile

import openpyxl
import pyarrow.parquet
import pytest
from support.reading import read, refusal

from ragmeter.config.load import load_config
from ragmeter.errors import InputError
from ragmeter.parsing.limits import MAX_ROW_BYTES, MEGABYTE

DEEP = "[" * 100_000


@pytest.mark.parametrize("start", ['{"question": "', "question\n", "- question: "])
def test_a_row_that_is_too_large(save, start):
    assert "limit of 64 MB" in refusal(save(start.encode() + b"x" * (MAX_ROW_BYTES + 9)))


@pytest.mark.parametrize(
    ("start", "line"),
    [(b'{"data": [', b'{"question": "Q", "a": [1]},\n'), (b'question\n"', b"x" * 99 + b"\n")],
    ids=["JSON object", "open quote"],
)
def test_a_row_of_many_lines_is_refused_before_it_is_built(save, start, line):
    name = save(start + line * ((MAX_ROW_BYTES + 2 * MEGABYTE) // len(line)))
    tracemalloc.start()
    try:
        assert "limit of 64 MB" in refusal(name)
        assert tracemalloc.get_traced_memory()[1] < MAX_ROW_BYTES // 2
    finally:
        tracemalloc.stop()


def test_an_array_beyond_the_limit_streams_its_large_rows(save):
    row = json.dumps({"question": "é" * MEGABYTE}, ensure_ascii=False).encode()
    packed = gzip.compress(b"[" + b",".join([row] * 34) + b"]", 0)
    assert [len(case.question) for case in read(save(packed)).cases] == [MEGABYTE] * 34


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "b = {{{} = 1}}"])
def test_a_config_key_with_too_many_dots(save, form):
    with pytest.raises(InputError, match="nested deeper than 32 levels"):
        load_config(save(form.format("a" + '.a."b"' * 100_000)))


def test_parquet_that_repeats_one_large_value(tmp_path):
    column = pyarrow.DictionaryArray.from_arrays([0] * 5000, ["x" * (20 * MEGABYTE)])
    options = {"compression": "zstd", "store_schema": False, "write_statistics": False}
    pyarrow.parquet.write_table(pyarrow.table({"question": column}), tmp_path / "a", **options)
    assert "limit for compressed input" in refusal(tmp_path / "a")


@pytest.mark.parametrize(
    "content",
    [
        '{"question": "Q", "a": ' + DEEP,
        '{"question": "Q", "a": ' + "[" * 150 + "]" * 150 + "}",
        "- question: Q\n  a: " + DEEP,
        "question,contexts\nQ,['a' " + DEEP,
    ],
    ids=["JSON", "JSON that parses", "YAML", "cell"],
)
def test_nesting_that_is_too_deep(save, content):
    assert "deeper than the limit of 100 levels" in refusal(save(content))


def test_a_row_that_holds_itself():
    row = {"question": "Q"}
    row["again"] = row
    assert "deeper than the limit" in refusal([row])


def test_yaml_aliases_that_multiply(save):
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    assert "aliases expand the file" in refusal(save("\n".join(["a0: &a0 [x]", *levels])))
    assert "names no finished anchor" in refusal(save("- &a {question: Q, again: *a}"))


def test_a_yaml_tag_runs_nothing(save):
    (case,) = read(save("- question: Q\n  a: !!python/object/apply:os.getcwd []\n")).cases
    assert case.metadata == {"a": []}


def test_compressed_input_that_expands_too_far(save):
    assert "limit for compressed input" in refusal(save(gzip.compress(b"\n" * (1 << 20)) * 500))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * (MAX_ROW_BYTES + 1))
    assert "limit for compressed input" in refusal(save(archive.getvalue()))


def test_a_sheet_with_a_value_in_its_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "question", "stray"
    book.save(tmp_path / "a.xlsx")
    assert "1,048,576 rows and 16,384 columns" in refusal(tmp_path / "a.xlsx")
