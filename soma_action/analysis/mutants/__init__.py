"""Make the mutants of changed statements, as edits of the source text."""
