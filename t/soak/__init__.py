"""Scenarios too long for CI. Each file's run() prints its figures and returns whether it passed."""
