import pytest
from support.command import ragmeter, read_jsonl

DOCUMENTS = {
    "rivers/rhine.md": """# The Rhine

The Rhine flows through six countries. The river reaches the North Sea at Rotterdam. Barges on the
Rhine carry 300 million tonnes a year. The longest tributary of the Rhine is the Moselle.
""",
    "rivers/moselle.md": """# The Moselle

The valley of the Moselle has 28 locks. The first lock on the Moselle was opened in 1951. Vineyards
cover 60% of the slopes near Trier.
""",
    "ports/rotterdam.txt": """The port of Rotterdam handled 14 million containers in 2022. A storm
barrier was finished near Rotterdam in 1997. A ferry ticket to Hull costs €95.
""",
    "science/charles.md": """# Natural selection

The theory was published by Charles Darwin in 1859. The Beagle carried Charles Darwin for five
years. Finches on the islands belong to 18 species.
""",
    "science/erasmus.md": """# The Lunar Society

The society was founded in 1765. The physician Erasmus Darwin wrote four books about plants.
Members met in Birmingham.
""",
    "fares.md": """# Fares

| Ticket | Price | Validity |
| --- | --- | --- |
| Single | €4.20 | 90 minutes |
| Weekly | €31 | 7 days |

```sh
fares --port 8080
```
""",
}


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in DOCUMENTS.items():
        path = tmp_path / "docs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path / "docs"


@pytest.fixture
def generate(corpus):
    """Run the command in the corpus's parent folder. Return its report and the rows it wrote."""

    def run(*flags, source="docs", code=0):
        done = ragmeter("generate", source, "--output", "out.jsonl", "--json", *flags)
        assert done.code == code, done.err
        output = corpus.parent / "out.jsonl"
        report = {**(done.json if done.out else {}), "stderr": done.err}
        return report, read_jsonl(output) if output.exists() else []

    return run
