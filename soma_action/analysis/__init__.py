"""Pure readings of source text: no files, network, environment or clock."""
