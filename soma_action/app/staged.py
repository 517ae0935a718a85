"""`soma staged`: hold what is about to be committed to the default branch's rules."""

from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from soma_action.analysis.change import Change
from soma_action.analysis.policy import is_cell
from soma_action.model.settings import Settings
from soma_action.rules.settings import settings_of
from soma_action.system.index import Index

if TYPE_CHECKING:
    from soma_action.rules.evaluation import Result
    from soma_action.rules.record import Record
    from soma_action.rules.violations import Violation

_REFUSED = "Soma refuses this commit. Mend the above and stage it. `git commit --no-verify` skips this check.\n"


def check_staged(root: Path) -> tuple[str, int]:
    index = Index(root)
    if not any(map(is_cell, index.policy.paths)):
        return "", 0
    changes = index.changes()
    if not changes[0].files or "rules" in (settings := settings_of(changes[-1])).skip:
        return "", 0
    results = [each for each in _results(changes, is_merge=bool(index.merging)) if _may_object(each)]
    return _judge(root, index, changes, settings, results) if results else ("", 0)


def _results(changes: list[Change], *, is_merge: bool) -> list[Result]:
    """A commit answers only for what is new from every point of comparison.

    So a merge does not answer for its parents' lines, and what `soma check` accepts of the branch is not refused.
    """
    from soma_action.rules.evaluation import evaluate
    from soma_action.rules.store import store_of

    store = store_of(changes[0].policy)
    touched = {path for change in changes for file in change.files for path in (file.base, file.head)}
    for fault in store.faults:
        if fault.path not in touched:
            raise fault
    results = evaluate(store.cells.values(), changes[0])
    for change in changes[1:]:
        others = {each.cell.id: each for each in evaluate([each.cell for each in results if _may_object(each)], change)}
        results = [_narrowed(each, others[each.cell.id], is_merge) for each in results if each.cell.id in others]
    return results


def _may_object(result: Result) -> bool:
    cell = result.cell
    is_about_paths = cell.gates or cell.type in ("wall", "membrane")
    return bool(result.violations or result.unmeasured or is_about_paths or (cell.check and cell.check.run))


def _narrowed(result: Result, other: Result, is_merge: bool) -> Result:
    def key(violation: Violation) -> object:
        """Two changes may blame different ones of equal lines, or of the paths that lack their companion."""
        if violation.line:
            return violation.path, violation.line if is_merge else violation.text
        return None if violation.is_of_scope else violation.path

    paths, shared = set(other.paths), set(map(key, other.violations))
    result.paths = [path for path in result.paths if path in paths]
    result.violations = [each for each in result.violations if key(each) in shared]
    unmeasured = [*result.unmeasured, *other.unmeasured]
    result.unmeasured = [(path, why) for path, why in unmeasured if (path in result.paths if path else result.paths)]
    return result


def _judge(
    root: Path, index: Index, changes: list[Change], settings: Settings, results: list[Result]
) -> tuple[str, int]:
    from soma_action.app.objections import objections, runs_command, text_of
    from soma_action.rules.lifecycle import in_force
    from soma_action.system.environment import own_python
    from soma_action.verifiers.job import Job

    record = cache(lambda: _record(root))
    live = [
        (each, enforcement)
        for each in results
        if (enforcement := in_force(each.cell, [] if each.cell.is_wall else record().of_rule(each.cell)))
    ]
    own = set.intersection(*({file.path for file in change.files} for change in changes))
    change = structs.replace(changes[0], files=tuple(file for file in changes[0].files if file.path in own))
    has_commands = any(runs_command(*each) for each in live)
    python = own_python(root, settings.directory) if has_commands else None
    with index.laid_out() if has_commands else nullcontext(root) as folder:
        job = Job(root=folder, change=change, settings=structs.replace(settings, skip=()), python=python)
        found = [objection for each in live for objection in objections(job, *each)]
    refuses = any(each.refuses for each in found)
    return text_of(found) + _REFUSED * refuses, int(refuses)


def _record(root: Path) -> Record:
    from soma_action.app.scorecard import fetched_record

    return fetched_record(root)
