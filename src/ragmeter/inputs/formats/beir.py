"""A BEIR folder: queries.jsonl, and a file of judgments per split under qrels/."""

from dataclasses import replace
from pathlib import Path

from ragmeter.inputs.formats.decoding import opened_text
from ragmeter.inputs.formats.json_text import json_rows
from ragmeter.inputs.formats.judgments import read_judgments
from ragmeter.inputs.formats.objects import choose_part
from ragmeter.inputs.reading import Reading, Rows
from ragmeter.parsing.values import shown


def beir_rows(folder: Path, reading: Reading) -> Rows:
    """Yield the queries that the split judges. BEIR judges whole documents, which are sources."""
    splits = {path.name.partition(".")[0]: path for path in sorted(folder.glob("qrels/*.tsv*"))}
    queries = next(iter(sorted(folder.glob("queries.jsonl*"))), None)
    if not splits or queries is None:
        raise reading.error(
            None, "it is a folder, but not a BEIR one with queries.jsonl and qrels/. Name a file"
        )
    is_default = "test" in splits and not reading.options.sheet
    split = "test" if is_default else choose_part(list(splits), "split", reading)
    grades = read_judgments(replace(reading, origin=str(splits[split]), path=splits[split]))
    reading.origin, reading.path = str(queries), queries
    unseen = dict.fromkeys(grades)
    with opened_text(reading) as file:
        for place, query in json_rows(file, reading):
            if not isinstance(query, dict) or "_id" not in query:
                raise reading.error(place, f'a query needs "_id" and "text", not {shown(query)}')
            if (name := str(query["_id"])) in grades:
                unseen.pop(name, None)
                labels = {"relevant_sources": grades[name], "metadata": query.get("metadata")}
                yield place, {"id": name, "question": query.get("text"), **labels}
    reading.notes.shape, reading.notes.format = "BEIR", f'folder, split "{split}"'
    if unseen:
        raise reading.error(None, f'query "{next(iter(unseen))}" is judged, but is not in the file')
