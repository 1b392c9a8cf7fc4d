"""Topics among sentence vectors."""
