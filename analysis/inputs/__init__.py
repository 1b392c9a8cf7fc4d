"""What a coder is given: the settings, and the answers as words, clauses and vectors."""
