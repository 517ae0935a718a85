"""Which files decide how a change is judged."""

import re
from collections.abc import Collection

from soma_action.analysis.change import Change
from soma_action.model.settings import CODE_OWNERS, CODE_OWNERS_PATHS, Settings

_WORKFLOW = re.compile(r"\.github/(workflows/[^/]+|actions/.+/action)\.ya?ml")
_USES_SOMA = re.compile(
    rb"uses\W+\S*(?<![a-z])soma\b|\bsoma[ /-](check|merge|verify|verdict|report|ledger|bot)\b", re.IGNORECASE
)


def is_cell(path: str) -> bool:
    name = path.lower().rpartition("/")[2]
    return path.startswith(".soma/cells/") and name.endswith((".md", ".markdown")) and not name.startswith("readme.")


def touched_policy(change: Change, settings: Settings, known: Collection[str] = ()) -> list[str]:
    """Return the changed paths that are Soma's settings or workflows. `known` names some more."""
    has_owners = CODE_OWNERS in settings.voters or any(CODE_OWNERS in each.voters for each in settings.shards)

    def is_policy(path: str) -> bool:
        if path.partition("/")[0] == ".soma" or path in known or (has_owners and path in CODE_OWNERS_PATHS):
            return True
        sides = [side for side in (change.base, change.head) if path in side.paths and _WORKFLOW.fullmatch(path)]
        return any(_USES_SOMA.search(path.encode(errors="replace") + b"\n" + side.read(path)) for side in sides)

    return sorted({path for file in change.files for path in (file.base, file.head) if path and is_policy(path)})
