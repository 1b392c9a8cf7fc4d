"""Praise and complaint in a clause: from its words, from its vector, and from what a person has taught."""
