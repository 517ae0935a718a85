"""Runs inside the project's interpreter (3.9+), so it imports nothing else of ours."""
