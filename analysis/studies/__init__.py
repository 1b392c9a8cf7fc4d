"""Simulation studies with a known truth."""
