"""Runs what editors do against the example front ends, on the real frameworks."""
