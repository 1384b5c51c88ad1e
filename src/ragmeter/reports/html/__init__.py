"""The HTML reports: Python hands JSON to the scripts and styles that lie beside it."""
