"""From raw answers to words and to sentence vectors."""
