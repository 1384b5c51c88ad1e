"""Other tools' layouts. Each module knows some by their keys, and turns them into flat rows."""
