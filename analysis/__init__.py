"""Estimates from fitted models, and the figures and report that show them."""
