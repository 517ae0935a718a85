"""Put the evidence into words: for each test file, at most one finding of a kind."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from soma_action.analysis.mutants.edits import small_diff
from soma_action.model.findings import Finding, Level, Unmeasured, handle
from soma_action.report.wording import count
from soma_action.verifiers.integrity.weakening.suspects import Suspect
from soma_action.verifiers.job import Job

if TYPE_CHECKING:
    from soma_action.verifiers.integrity.weakening.blame import Blame
    from soma_action.verifiers.integrity.weakening.escapes import Escape
    from soma_action.verifiers.integrity.weakening.old_run import Regression

_DETAIL_LINES = 25
_OR_SAY_SO = "If this is meant, name the test in the pull request's description and say why."


def gone_with_their_code(job: Job, suspects: Iterable[Suspect]) -> Iterator[Finding]:
    for path, group in _by_file(suspects, lambda each: each).items():
        names = ", ".join(f"`{name}`" for name in sorted({each.gone for each in group if each.gone})[:3])
        yield _finding(
            job,
            "gone",
            "note",
            group[0],
            message=f"{_title(group[0])} is removed, and so is {names or 'what it tested'}.{_others(group)}",
            fix="Nothing, if that code was meant to go.",
            reproduce=f"git diff {job.change.base_commit[:12]} -- {shlex.quote(path)}",
        )


def regressions(
    job: Job, level: Level, found: Iterable[Regression], blamed: dict[Regression, Blame]
) -> Iterator[Finding]:
    for group in _by_file(found, lambda each: each.suspect).values():
        first = min(group, key=lambda each: not each.suspect.is_loosened)
        suspect, failure = first.suspect, first.failure
        how = suspect.edit.how or "is edited to fit the new code"
        cause = blamed.get(first)
        yield _finding(
            job,
            f"regression {level}",
            level,
            suspect,
            message=f"{_title(suspect)} {how}, and its old version fails on this change. It passes on the old code."
            + (_where(cause) if cause else "")
            + _others([each.suspect for each in group]),
            fix="Nothing, if that is meant." if level == "note" else _remedy(cause),
            reproduce=job.command_for("integrity"),
            detail="\n".join([first.name, *failure.text.strip().split("\n")[-_DETAIL_LINES:]]),
        )


def _where(cause: Blame) -> str:
    first, *rest = cause.places
    edits = f"the edit at `{first}`" + f" and {len(rest)} more" * bool(rest)
    return f" Undoing {edits} mends it" + ("." if cause.is_pinned else ", and no new test fails without that.")


def _remedy(cause: Blame | None) -> str:
    if cause and not cause.is_pinned:
        return "If the new behaviour is meant, have a test expect it. If not, restore the test and mend the code."
    return f"Restore the test and make it pass. {_OR_SAY_SO}"


def escapes(job: Job, found: Iterable[Escape]) -> Iterator[Finding]:
    for escape in found:
        suspect, mutant = escape.suspect, escape.mutant
        yield _finding(
            job,
            "escape",
            "revise",
            suspect,
            message=f"{_title(suspect)} {suspect.edit.how or 'is edited'}, and now no test notices a fault in "
            f"`{mutant.logic.symbol}` that its old version caught.",
            fix=f"Restore the check, or add a test that fails with the edit shown. {_OR_SAY_SO}",
            reproduce=job.command_for("integrity"),
            detail=f"@@ {mutant.source.path}:{mutant.line}, which failed {escape.killer}\n"
            + small_diff(mutant.source, mutant.edit),
        )


def unmeasured(
    job: Job, suspects: Iterable[Suspect], reason: str, *, even_updated: bool = False
) -> Iterator[Unmeasured]:
    for group in _by_file((each for each in suspects if each.is_loosened or even_updated), lambda each: each).values():
        path, line = _place(job, group[0])
        yield Unmeasured(
            check="integrity", path=path, line=line, reason=f"{count(group, 'test')} may be weaker, but {reason}"
        )


def _finding(
    job: Job,
    kind: str,
    level: Level,
    suspect: Suspect,
    *,
    message: str,
    fix: str,
    reproduce: str,
    detail: str | None = None,
) -> Finding:
    path, line = _place(job, suspect)
    return Finding(
        id=handle("integrity", "weakening", kind, suspect.path),
        check="integrity",
        category="weakened_check",
        level=level,
        path=path,
        line=line,
        symbol=".".join(
            filter(None, [job.change.base.module_name(suspect.home or suspect.path), *suspect.name.split("::")])
        ),
        message=message,
        fix=fix,
        reproduce=reproduce,
        detail=detail,
    )


def _place(job: Job, suspect: Suspect) -> tuple[str, int | None]:
    if test := suspect.successor:
        return test.source.path, test.node.lineno
    path = suspect.home or suspect.path
    return next((file.path for file in job.change.files if file.base == path), path), suspect.line


def _title(suspect: Suspect) -> str:
    return f"`{suspect.name}`" if suspect.name else f"A test in `{suspect.path}`"


def _others(suspects: list[Suspect]) -> str:
    others = range(len({each.name for each in suspects}) - 1)
    return f" The same goes for {count(others, 'other test')} here." if others else ""


def _by_file[T](items: Iterable[T], suspect_of: Callable[[T], Suspect]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for item in items:
        groups.setdefault(suspect_of(item).home or suspect_of(item).path, []).append(item)
    return groups
