"""A repository's own rules: their format, their checks and their lifecycle. No files, network or calendar."""
