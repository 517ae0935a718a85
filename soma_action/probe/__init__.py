"""Runs inside the project's interpreter (3.9+), so it imports nothing else of ours.

There it is called `_soma_probe`, since the project under test may be Soma itself.
"""
