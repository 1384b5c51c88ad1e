"""Turning results into means, intervals and counts."""
