"""The Python API: the models that users describe, and the fit that they question."""
