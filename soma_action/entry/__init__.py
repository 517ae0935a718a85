"""The doors: the command line and the Action. Wiring and the one error handler."""
