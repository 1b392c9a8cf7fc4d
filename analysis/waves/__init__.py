"""Several surveys under one frame."""
