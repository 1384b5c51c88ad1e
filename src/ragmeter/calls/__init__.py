"""Paid calls: one budget, pacer, retry loop and worker pool, and the HTTP client under them."""
