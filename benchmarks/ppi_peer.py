"""Answer calibration.py's draws with ppi-python. Run by the Python that has it installed."""

import json
import sys

import numpy as np
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

for line in sys.stdin:
    labels, scores, rest = (np.array(part, dtype=float) for part in json.loads(line))
    ends = (
        ppi_mean_pointestimate(labels, scores, rest),
        *ppi_mean_ci(labels, scores, rest, alpha=0.05),
    )
    print(json.dumps([np.asarray(each).item() for each in ends]))
