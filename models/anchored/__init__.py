"""The mixture whose topics are anchored by keywords."""
