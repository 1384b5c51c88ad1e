"""Facts about the public surface, and the files in which a release's facts are pinned.

A fact is an owner with one item, such as "ragmeter gate --format values" with "junit". Every pinned
fact must still hold, and new ones may appear. There are two special cases:

- An owner that ends in " requires" may lose items and must not gain any.
- The item "*" says that any value is accepted, and so stands for all items of its owner.
"""

import json
from collections import defaultdict
from pathlib import Path

PINNED = Path(__file__).parents[1] / "pinned"
REQUIRES = " requires"
ANY = "*"


def new_facts():
    return defaultdict(set)


def read_pinned(area):
    return json.loads((PINNED / f"{area}.json").read_text(encoding="utf-8"))


def broken(pinned, current):
    """Return a sentence for each pinned fact that no longer holds."""
    problems = []
    for owner, items in pinned.items():
        now = current.get(owner, set())
        if owner.endswith(REQUIRES):
            problems += [f"{owner} {item}, which is new" for item in sorted(now - set(items))]
        elif ANY not in now:
            problems += [f"{owner}: {item} is gone" for item in items if item not in now]
    return problems


def pin(area, current):
    """Add facts to those that are pinned. None is ever taken away."""
    path = PINNED / f"{area}.json"
    pinned = read_pinned(area) if path.exists() else {}
    if problems := broken(pinned, current):
        raise SystemExit("\n".join(problems))
    for owner, items in current.items():
        if owner.endswith(REQUIRES):
            pinned[owner] = sorted(items)
        elif items - {ANY}:
            pinned[owner] = sorted({*pinned.get(owner, ()), *items} - {ANY})
    write_lines(path, pinned)


def write_lines(path, table):
    """Write a JSON object with a line for each key, so that a diff shows what was added."""
    lines = [f"{json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
