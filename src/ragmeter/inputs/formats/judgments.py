"""Relevance judgments: TREC's qrels, and BEIR's, which have a header and one column fewer."""

from math import isfinite

from ragmeter.inputs.formats.decoding import opened_text, text_lines
from ragmeter.inputs.reading import Reading
from ragmeter.parsing.values import shown


def read_judgments(reading: Reading) -> dict[str, dict[str, float]]:
    """Return each query's documents with their grades."""
    grades: dict[str, dict[str, float]] = {}
    with opened_text(reading) as file:
        for number, line in enumerate(text_lines(file, reading), 1):
            if line.isspace() or line[0] == "#":
                continue
            cells = _cells(line)
            grade = finite_number(cells[-1]) if len(cells) in (3, 4) else None
            if grade is None and len(cells) == 3 and not grades:
                continue  # BEIR's header
            if grade is None:
                raise reading.error(
                    number,
                    f'expected a judgment such as "q1 0 d7 2", not {shown(line.strip())}'
                    + (". Are --qrels and --trec-run swapped?" if len(cells) == 6 else ""),
                )
            judged = grades.setdefault(cells[0], {})
            # trec_eval refuses any repeat. BEIR's loader does not, so one that agrees passes there.
            if cells[-2] in judged and (len(cells) == 4 or judged[cells[-2]] != grade):
                raise reading.error(number, f'document "{cells[-2]}" is judged twice. Remove one')
            judged[cells[-2]] = grade
    if not grades:
        raise reading.error(None, "there are no judgments in it")
    return grades


def _cells(line: str) -> list[str]:
    """Split at any space, but BEIR's three cells only at tabs: its ids may hold spaces."""
    words = line.split()
    if len(words) == 4 and words[1] in ("0", "Q0"):
        return words
    cells = [cell.strip().strip('"') for cell in line.strip().split("\t")]
    return cells if len(cells) == 3 else words


def finite_number(text: str | bytes) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None
