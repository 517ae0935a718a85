"""An error that the plan promises must be raised, or at least expected by a test."""

import re
from collections.abc import Sequence

from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.scopes import FunctionNode
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import Account, Duty

_ABOUT_AN_ERROR = re.compile(r"(?m)^[^#\n]*(?:\braise \w|[rR]aises\w*\()")


def check(job: Job, errors: Sequence[tuple[str, str]], account: Account) -> None:
    """Any new `raise` will do, since it may be of a subclass."""
    touched = touched_definitions(job.change) if errors else []
    places = [
        (each.path, each.after.node.lineno)
        for each in touched
        if each.after and isinstance(each.after.node, FunctionNode) and job.change.head.role(each.path) == "code"
    ]
    texts = [[version.text if version else "" for version in (each.before, each.after)] for each in touched]
    if not places or any(len(_ABOUT_AN_ERROR.findall(new)) > len(_ABOUT_AN_ERROR.findall(old)) for old, new in texts):
        return
    for name, words in errors:
        if not any(name in text for both in texts for text in both):
            account.broken(
                Duty("unmet_claim", name, words),
                f"The changed code does not name `{name}`, and no new test expects an error",
                "Raise it and test that, or take it out of the description.",
                places[0],
            )
