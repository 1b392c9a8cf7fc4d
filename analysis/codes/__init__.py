"""The code frame, and what its keywords stand for."""
