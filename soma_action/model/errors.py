"""Errors that the user can mend."""


class UserError(Exception):
    """Bad input or a broken set-up. It ends the run with one message and no verdict."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}\n{remedy}")
        self.problem = problem
        self.remedy = remedy
