"""How statements and branches are numbered between Soma and the probe."""

LINES_PER_FILE = 1 << 24
"""A point, which names a statement, is its file's number times this, plus its first line."""
EXIT = 0
"""Stands for the destination of a branch that leaves its function."""
