from soma_action.entry.cli import run

run()
