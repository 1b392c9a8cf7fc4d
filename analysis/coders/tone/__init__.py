"""The local coder of tones, which serves every method."""
