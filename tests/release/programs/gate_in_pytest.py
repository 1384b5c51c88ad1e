"""Gate runs in a test suite, against the baseline that pytest's command line names."""

import os
import sys

import pytest

import ragmeter


def scored(answer, **settings):
    rows = [{"question": f"Port {n}?", "references": ["80"], "answer": answer} for n in range(12)]
    return ragmeter.evaluate(rows, metrics=["exact_match"], **settings)


def test_a_run_that_is_as_good_passes(ragmeter_gate):
    assert ragmeter_gate(scored("80"), min={"exact_match": 0.5}).paired == 12


def test_a_regression_fails_the_test(ragmeter_gate):
    with pytest.raises(pytest.fail.Exception, match="exact_match"):
        ragmeter_gate(run=scored("81"), baseline="main")


if __name__ == "__main__":
    scored("80", out="main")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.exit(pytest.main([__file__, "-p", "ragmeter", "--ragmeter-baseline", "main"]))
