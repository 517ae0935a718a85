"""A stand-in for GitHub's REST API on loopback, held to GitHub's own description of it."""
