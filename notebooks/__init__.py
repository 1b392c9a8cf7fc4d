"""The notebook series."""
