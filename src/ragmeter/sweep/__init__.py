"""Run the variants of a target on the same cases, and rank them."""
