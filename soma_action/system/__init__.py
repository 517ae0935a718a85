"""Git, processes and environments."""
