"""Tables that list the words and the answers of a result."""
