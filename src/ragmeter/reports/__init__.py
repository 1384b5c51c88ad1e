"""Output formats. They draw a run and compute no score."""
