"""Models and their fitting. They take arrays, and know nothing of files or plots."""
