"""Soma gives a pull request a verdict: PASS, REVISE or BLOCK."""

__version__ = "0.1.0"
