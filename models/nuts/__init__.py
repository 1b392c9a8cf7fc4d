"""Sampling a PyMC mixture quickly, and judging the draws."""
