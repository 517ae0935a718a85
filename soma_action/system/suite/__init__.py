"""Runs of the project's tests, in the project's interpreter, through the probe."""
