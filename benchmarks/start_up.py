"""How long `import ragmeter` and `ragmeter --help` take beside a bare Python start.

python benchmarks/start_up.py
"""

import sys
from statistics import median

from measure import RAGMETER, measure

COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    "import ragmeter": [sys.executable, "-c", "import ragmeter"],
    "ragmeter --help": [*RAGMETER, "--help"],
}

rounds = [[measure(command, ".").wall_s for command in COMMANDS.values()] for _ in range(31)]
times = [median(column) for column in zip(*rounds[1:], strict=True)]
for name, seconds in zip(COMMANDS, times, strict=True):
    print(f"{name:16} {seconds * 1000:5.1f} ms {seconds / times[0]:5.1f} times a bare start")
