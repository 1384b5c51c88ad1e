"""`python -m ragmeter`."""

from ragmeter.cli.main import entry

entry()
