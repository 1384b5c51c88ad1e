"""Other tools' layouts, recognised by their keys and turned into flat rows."""

from ragmeter.cases.reading import Reading, Rows
from ragmeter.data.values import shown


def flat_rows(rows: Rows, reading: Reading) -> Rows:
    for place, row in rows:
        if not isinstance(row, dict):
            raise reading.error(place, f"a row must be an object with a question, not {shown(row)}")
        if isinstance(row.get("cases"), list):
            reading.notes.name = row.get("name")
            yield from ((f"item {number}", item) for number, item in enumerate(row["cases"], 1))
        else:
            yield place, row
