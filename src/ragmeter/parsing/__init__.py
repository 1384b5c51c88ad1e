"""Reads the loosely typed values that files and systems give into records."""
