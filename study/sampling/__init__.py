"""Sampling schemes. A sample is row numbers, and a scheme knows nothing of scorers."""
