"""Codes that people gave: their sheets, and the samples that they are drawn in."""
