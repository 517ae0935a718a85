"""Propose rules from what a repository already does."""
