"""The checks. Each turns a job into findings; `table` lists them."""
