"""The checked config: its tables, the loader, and the code and credentials that it names."""
