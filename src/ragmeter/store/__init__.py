"""Run folders, caches and their hashes."""
