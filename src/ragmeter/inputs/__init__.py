"""Reading cases and collected answers from the files and objects that users have."""
