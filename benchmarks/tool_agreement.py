"""How often tool_match agrees with tau-bench's own verdict on an agent's runs.

    python benchmarks/tool_agreement.py DATA

DATA holds agents/tau-airline.jsonl. Each row has a chat log, the calls that the task expects and
`success`, which tau-bench decides from the state of its database and from what the agent said.
The only setting is the list of the airline's tools that write to that database.
"""

import argparse
from collections import Counter
from pathlib import Path

import ragmeter

WRITING = ["book_reservation", "cancel_reservation", "send_certificate", "update_reservation_*"]


def measure(path, title, tools):
    report = ragmeter.evaluate(path, metrics=["tool_match"], config={"tools": tools})
    counts, disagreements = Counter(), []
    for case, _, result in report.trials():
        match, success = result.scores["tool_match"], case.metadata["success"]
        counts[f"tool_match {match}, success {success}"] += 1
        if match != success:
            disagreements.append(f"  {case.id}: success is {success}. {result.reason or ''}")
    runs = counts.total()
    agreed = runs - len(disagreements)
    print(f"{title}: agrees on {agreed} of {runs} runs ({agreed / runs:.1%})")
    for pair, count in sorted(counts.items()):
        print(f"  {pair}: {count}")
    return disagreements


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    path = parser.parse_args().data / "agents/tau-airline.jsonl"
    measure(path, "All tools", {})
    print("\n".join(measure(path, "The tools that write", {"only": WRITING})))
