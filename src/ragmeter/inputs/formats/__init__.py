"""One module per kind of file or object. Each gives rows, and knows nothing of their fields."""
