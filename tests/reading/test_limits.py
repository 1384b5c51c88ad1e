"""Input past a limit is refused with that limit."""

import gzip
import io
import zipfile

import openpyxl
import pytest
from support.reading import read, refusal

from ragmeter.data.limits import MAX_ROW_BYTES

DEEP = "[" * 100_000


@pytest.mark.parametrize("start", ['{"question": "', "question\n", "- question: "])
def test_a_row_that_is_too_large(save, start):
    assert "limit of 64 MB" in refusal(save(start.encode() + b"x" * (MAX_ROW_BYTES + 9)))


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
