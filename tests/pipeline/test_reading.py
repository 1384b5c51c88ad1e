import io
import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from ragmeter.errors import InputError
from ragmeter.pipeline.chunks import chunk_documents
from ragmeter.pipeline.documents import Document, read_corpus


def pdf(text):
    writer, file, content = PdfWriter(), io.BytesIO(), StreamObject()
    page = writer.add_blank_page(400, 200)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    fonts = DictionaryObject({NameObject("/F1"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    content.set_data(f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(file)
    return file.getvalue()


def texts(corpus):
    return {document.source: document.text.strip() for document in corpus.documents}


def test_five_formats_are_read_with_their_paths_or_ids_as_sources(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "a.md").write_text("---\ntitle: Alpha\nlayout: x\n---\nFirst.")
    (tmp_path / "b.txt").write_text("Zweite Größe.", encoding="utf-16")
    (tmp_path / "c.html").write_text(
        "<nav>Home</nav><h2>Prices</h2><script>x()</script><p>Tea &amp;\n <b>cake</b>."
        "<table><tr><th>Item<th>Cost</tr><tr><td>Tea</td><td>3</td></tr></table>"
    )
    (tmp_path / "d.PDF").write_bytes(pdf("The pump runs at 40 bar."))
    (tmp_path / "e.jsonl").write_text('{"id": 7, "text": "a\u2028b"}\n\n', encoding="utf-8")
    (tmp_path / "f.jsonl").write_text('{"_id": "beir", "title": "Title", "text": "Body."}')
    assert texts(read_corpus(tmp_path)) == {
        "beir": "Body.",
        "deep/a.md": "# Alpha\n\nFirst.",
        "b.txt": "Zweite Größe.",
        "c.html": "## Prices\n\nTea & cake.\n\n| Item | Cost |\n| --- |\n| Tea | 3 |",
        "d.PDF": "The pump runs at 40 bar.",
        "7": "a\u2028b",
    }


def test_documents_are_read_in_the_encodings_of_case_files_or_the_one_declared(tmp_path):
    (tmp_path / "a.txt").write_text("Zweite Größe.", encoding="cp1252")
    (tmp_path / "b.html").write_text('<meta charset="windows-1251">Чай.', encoding="cp1251")
    assert texts(read_corpus(tmp_path)) == {"a.txt": "Zweite Größe.", "b.html": "Чай."}


def test_every_skipped_file_is_named_with_its_reason(tmp_path, capfd):
    files = {
        "good.md": b"Fine.",
        "photo.png": b"\x89PNG",
        "russian.txt": "Какой чай горячий?".encode("cp1251"),
        "empty.md": b" ",
        "scan.pdf": pdf(""),
        "broken.pdf": b"%PDF-1.4 nonsense",
        "cases.jsonl": b'{"question": "Why?", "references": ["The labels"]}\n',
        ".env": b"KEY=1",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    corpus = read_corpus(tmp_path)
    assert texts(corpus) == {"good.md": "Fine."}
    assert corpus.skipped.keys() == files.keys() - {"good.md"} | {"loop"}
    assert "Skipped scan.pdf: the PDF has no text layer; a scan needs OCR first." in corpus.warnings
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("row", "cause"),
    [('{"id": "a", "text": "x"}', 'source "a" is also in'), ('{"id": "b"}', "text"), ("{", "JSON")],
)
def test_a_bad_jsonl_row_is_an_error_with_its_line(tmp_path, row, cause):
    (tmp_path / "corpus.jsonl").write_text(json.dumps({"id": "a", "text": "x"}) + f"\n{row}\n")
    with pytest.raises(InputError, match=f"corpus.jsonl, line 2: .*{cause}"):
        read_corpus(tmp_path)


def test_the_hash_follows_the_content_and_not_the_folder(docs, tmp_path):
    before = read_corpus(docs).sha256
    moved = docs.rename(tmp_path / "moved")
    assert read_corpus(moved).sha256 == before
    (moved / "api.md").write_text("Changed.")
    assert read_corpus(moved).sha256 != before


def test_chunks_end_at_the_largest_boundary_and_know_their_headings():
    text = "# Guide\n\nOne is first. Two is next.\n\n## Ports\n\nUse 80. Or use 443 for TLS."
    chunks = chunk_documents([Document("guide.md", text)], size=55, overlap=10)
    assert [(chunk.heading, chunk.text) for chunk in chunks] == [
        ("Guide", "# Guide\n\nOne is first. Two is next."),
        ("Guide > Ports", "## Ports\n\nUse 80. Or use 443 for TLS."),
    ]


def test_neighbours_overlap_by_whole_sentences_where_they_fit():
    text = "Alpha is one. Beta is two. Gamma is three. Delta is four."
    chunks = chunk_documents([Document("a", text)], size=44, overlap=16)
    assert [chunk.text for chunk in chunks] == [
        "Alpha is one. Beta is two. Gamma is three.",
        "Gamma is three. Delta is four.",
    ]


def test_a_chunk_id_is_its_source_and_a_hash_of_its_text():
    [chunk] = chunk_documents([Document("notes/a.md", "hello")])
    assert chunk.id == "notes/a.md#2cf24dba5fb0"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["", " ", ". A", "\n", "\n\n", "\n# ", "。", " " * 90]), max_size=60),
    st.integers(1, 80),
    st.floats(0, 0.5),
)
def test_chunks_fit_their_size_and_lose_no_character(gaps, size, share):
    text = "".join(chr(0x4E00 + at) + gap for at, gap in enumerate(gaps))
    chunks = chunk_documents([Document("a", text)], size, int(size * share))
    assert all(0 < len(chunk.text) <= size and chunk.text in text for chunk in chunks)
    assert set("".join(chunk.text for chunk in chunks)) >= set(re.sub(r"\s", "", text))
    assert all(a.id != b.id for a, b in pairwise(chunks))


POLICY = """Refunds
=======

> Refunds take five days, unless the order
> was paid by invoice. Then they take ten.
> Ask Dr. Lee for more.

## Steps

1. Open the order.
2. Choose "Refund", e.g. for one item.

```sh
# refund everything
shop refund --all
```

| plan | days |
| --- | --- |
| Starter | 5 |
"""


def test_chunk_ids_stay_as_released_because_labels_name_them():
    chunks = chunk_documents([Document("a.md", POLICY)], 60, 10)
    assert [chunk.id for chunk in chunks] == [
        "a.md#5a277bdb3562",
        "a.md#949a17d51b9d",
        "a.md#206e36ffd40e",
        "a.md#bc03ea04170a",
        "a.md#92519b38d230",
        "a.md#52f179b5a5b3",
        "a.md#08c5149dc85b",
        "a.md#ffc02adf8a1a",
    ]


def test_unclosed_tags_and_a_title_of_spaces_are_read_in_one_pass(tmp_path):
    """At these sizes, a search from every tag or space would not end."""
    (tmp_path / "a.html").write_text("<p>Tea &amp; milk</p>" + "<a " * 100_000)
    (tmp_path / "b.md").write_text(f"---\ntitle: 'Tea{' ' * 400_000}time'  \n---\nHot.")
    page, note = read_corpus(tmp_path).documents
    assert page.text.split()[:4] == ["Tea", "&", "milk", "<a"]
    assert note.text.split() == ["#", "Tea", "time", "Hot."]
