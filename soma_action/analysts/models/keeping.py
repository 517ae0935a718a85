"""An answer in the form that the ledger may hold: no source, no diff and no absolute path.

Findings are made from this form, even the first time, so that they read the same when they are made again.
"""

import re
from collections.abc import Callable, Iterable

from msgspec import structs

from soma_action.analysis.binding import digest
from soma_action.analysis.change import Change
from soma_action.model.analysts import THE_CHANGE, Citation, Claim, Prediction
from soma_action.model.views import CodeView

_GAP = "[...]"
_SHORTEST_LINE = 10
_CODE_BLOCK = re.compile(r"(```|~~~).*?(\1|\Z)", re.DOTALL)
_QUOTED = re.compile(r"(`+)([^`]*)(`+|\Z)")
_NAME = re.compile(r"[\w./:-]+(\(\))?")
_ABSOLUTE = re.compile(r"(?<![\w.])(file:/|~?/|[A-Za-z]:[\\/]|\\\\)[^\s`'\"]*[\w/\\]")


def kept_predictions(
    predictions: Iterable[Prediction], change: Change, plan: str, mask: Callable[[str], str]
) -> tuple[Prediction, ...]:
    """The spec analyst sees no source, but a reason can repeat what the plan quotes: code, a diff or a traceback."""
    lines = sorted(_code_lines(change, plan), key=lambda line: (-len(line), line))

    def cleaned(reason: str) -> str:
        reason = _QUOTED.sub(lambda code: code[0] if _NAME.fullmatch(code[2]) else _GAP, mask(reason))
        for line in lines:
            reason = reason.replace(line, _GAP)
        return _ABSOLUTE.sub(_GAP, reason)

    return tuple(dict.fromkeys(structs.replace(each, reason=cleaned(each.reason)) for each in predictions))


def kept_claims(claims: Iterable[Claim], view: CodeView) -> tuple[Claim, ...]:
    """Drop those that name what the view lacks. A test's name can hold any value, so citations become digests."""
    symbols = {THE_CHANGE, *(each.symbol for each in view.excerpts)}
    return _renamed((each for each in claims if each.symbol in symbols), _digests(view))


def recalled_claims(kept: Iterable[Claim], view: CodeView) -> tuple[Claim, ...]:
    return _renamed(kept, {short: name for name, short in _digests(view).items()})


def _renamed(claims: Iterable[Claim], names: dict[str, str]) -> tuple[Claim, ...]:
    renamed = (
        structs.replace(claim, citations=tuple(Citation(kind=c.kind, name=names[c.name]) for c in claim.citations))
        for claim in claims
        if claim.citations and all(each.name in names for each in claim.citations)
    )
    return tuple(dict.fromkeys(renamed))


def _digests(view: CodeView) -> dict[str, str]:
    names: list[str] = [*view.completed]
    for excerpt in view.excerpts:
        names += [*excerpt.passing_tests, *(each.id for each in excerpt.mutants)]
    return {name: digest(name)[:16] for name in names}


def _code_lines(change: Change, plan: str) -> set[str]:
    texts = [block[0] for block in _CODE_BLOCK.finditer(plan)]
    for file in change.python_files:
        sides = (change.base, file.base), (change.head, file.head)
        texts += [side.read(path).decode(errors="replace") for side, path in sides if path]
    lines = (" ".join(line.lstrip("+-").split()) for text in texts for line in text.split("\n"))
    return {line for line in lines if len(line) >= _SHORTEST_LINE and not _NAME.fullmatch(line)}
