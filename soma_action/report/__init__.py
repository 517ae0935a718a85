"""A report in each form that people and programs read. The only user of Jinja2."""
