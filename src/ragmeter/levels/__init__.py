"""`--level`: how much of a suite to run."""
