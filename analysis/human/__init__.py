"""Codes that people or other tools gave: their sheets and columns, the samples to check, and agreement."""
