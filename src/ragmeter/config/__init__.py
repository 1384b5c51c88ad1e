"""The checked config: one file per section, and the loader."""
