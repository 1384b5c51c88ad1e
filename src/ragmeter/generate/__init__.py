"""Write test cases from a corpus: choose passages, write a question, check it, keep it."""
