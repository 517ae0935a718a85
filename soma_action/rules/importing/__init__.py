"""Turn the lines of AGENTS.md and its like into rules."""
