"""Jobs that are built on whole runs."""
