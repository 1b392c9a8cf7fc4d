"""Word lists and the source of the synthetic survey."""
