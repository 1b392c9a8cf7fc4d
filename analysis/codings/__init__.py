"""Codings as data: what the machine said of each answer, what people said, and the measures that follow."""
