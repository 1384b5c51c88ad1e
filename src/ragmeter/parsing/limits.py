"""How large input may be. Each limit is far above real use; see docs/reference/limits.md."""

MEGABYTE = 1 << 20

# One row of a file, or one JSON value or YAML file that has to be read whole.
MAX_ROW_BYTES = 64 * MEGABYTE
MAX_DEPTH = 100
MAX_SHEET_CELLS = 50_000_000
# Compressed input may grow to this size at any ratio, and beyond it at up to MAX_EXPANSION to 1.
FREE_EXPANSION_BYTES = 64 * MEGABYTE
MAX_EXPANSION = 500
# A YAML file's text with its aliases written out, and the values that they repeat.
MAX_ALIAS_CHARACTERS = 250_000_000
MAX_ALIAS_VALUES = 2_000_000

TOO_LARGE = f"is larger than the limit of {MAX_ROW_BYTES // MEGABYTE} MB"
TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
