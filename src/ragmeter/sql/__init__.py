"""Running untrusted SQL over the configured tables, and comparing what it returns."""
