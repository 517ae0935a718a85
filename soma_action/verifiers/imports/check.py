"""Judge the suspects on both sides, and keep what the change introduced."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache, partial

from msgspec.structs import replace

from soma_action.model.evidence import Outcome
from soma_action.model.findings import Finding, Unmeasured, handle
from soma_action.system.inventory import Inventory
from soma_action.verifiers.imports import suspects
from soma_action.verifiers.imports.cycles import new_cycles
from soma_action.verifiers.imports.judge import judge, judge_entry_point
from soma_action.verifiers.imports.problem import Problem
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.uses import Use
from soma_action.verifiers.job import Job

_SEVERITY = ("block", "revise", "note", "unmeasured")
_PLACES_SHOWN = 10


class Check:
    def __init__(self, job: Job) -> None:
        self._job = job
        inventory = Inventory(job.python) if job.python else None
        self._head = Side(job.change.head, job.root, inventory)
        self._base = Side(job.change.base, job.root, inventory)
        self._changed = {file.head: file.base for file in job.change.python_files if file.head}
        self._manifests = suspects.changed_manifests(job.change, self._head, self._base)
        for old, new in self._manifests:
            known = {need.name for need in old.dependencies} if old else set()
            self._head.newly_declared |= {need.name for need in new.dependencies} - known
        self._lost = suspects.lost_words(job.change, self._head, self._base)
        self._old_uses = cache(self._base.uses)
        self._old_problems = cache(partial(judge, self._base))

    def run(self) -> Outcome:
        problems = [
            *self._introduced(),
            *self._entry_points(),
            *new_cycles(self._head, self._base, self._changed),
            *self._manifest_notes(),
        ]
        by_cause: dict[tuple[str, ...], list[Problem]] = {}
        for problem in sorted(problems, key=self._rank):
            by_cause.setdefault(problem.cause, []).append(problem)
        groups = by_cause.values()
        return Outcome(
            findings=tuple(self._finding(group) for group in groups if group[0].level != "unmeasured"),
            unmeasured=tuple(
                Unmeasured(check="imports", path=first.path, line=first.line, reason=first.message)
                for first, *_ in groups
                if first.level == "unmeasured"
            ),
        )

    def _suspects(self) -> Iterator[Use]:
        for path, before in self._changed.items():
            for use in suspects.new_uses(self._head, self._base, path, before):
                yield from (use, *suspects.made_eager(self._head, use))
        yield from suspects.cut_off(self._head, self._base, self._lost)
        for old, new in self._manifests:
            yield from suspects.exposed_by(self._head, self._base, old, new) if old else ()

    def _introduced(self) -> Iterator[Problem]:
        touched = [file.base for file in self._job.change.python_files if file.base]
        for use in dict.fromkeys(self._suspects()):
            for problem in judge(self._head, use):
                before = [self._changed.get(use.path, use.path) or use.path]
                # An import that was in another changed file has only moved.
                if self._was_in(problem, use, before if problem.level == "unmeasured" else [*before, *touched]):
                    continue
                if problem.package and self._was_in(problem, use, self._peers(problem, problem.package)):
                    yield replace(problem, level="note", message=f"{problem.message} Other files import it already.")
                else:
                    yield problem

    def _peers(self, problem: Problem, package: str) -> Iterator[str]:
        """Yield the base's other importers of a package. A declaration speaks only for the files below it."""
        owner = self._head.owner(problem.path) if problem.level == "revise" else None
        folder = f"{owner.folder}/".lstrip("/") if owner else ""
        return (path for path in self._base.importing([package]) if path.startswith(folder))

    def _was_in(self, problem: Problem, use: Use, paths: Iterable[str]) -> bool:
        words = frozenset(use.parts)
        for path in paths:
            if path in self._base.snapshot.paths and words & self._base.import_words(path):
                problems = self._judge_base(
                    path, words, imports_only=bool(problem.package) and isinstance(use.node, ast.alias)
                )
                old = [each.extent for each in problems if each.cause == problem.cause]
                if old and problem.extent <= frozenset().union(*old):
                    return True
        return False

    def _judge_base(self, path: str, words: frozenset[str], *, imports_only: bool) -> list[Problem]:
        """Judge those of a file's old uses that could have the same cause."""
        uses = [
            use
            for use in (self._base.imports if imports_only else self._old_uses)(path)
            if words.intersection(use.parts)
        ]
        return [problem for use in uses for problem in self._old_problems(use)]

    def _entry_points(self) -> Iterator[Problem]:
        pairs = {new.folder: (old, new) for old, new in self._manifests}
        for file in self._job.change.python_files if self._lost else ():
            if owner := self._head.owner(file.path):
                pairs.setdefault(owner.folder, (self._base.manifests.at(owner.folder), owner))
        for old, new in pairs.values():
            for problem in (problem for entry in new.entry_points for problem in judge_entry_point(self._head, entry)):
                same = [entry for entry in (old.entry_points if old else ()) if entry.target == problem.cause[-1]]
                if not any(
                    each.level == problem.level for entry in same for each in judge_entry_point(self._base, entry)
                ):
                    yield problem

    def _manifest_notes(self) -> Iterator[Problem]:
        for old, new in self._manifests:
            for path, reason in new.problems.items():
                message = f"This file cannot be read in full: {reason}."
                yield Problem(cause=("unread", path), level="unmeasured", path=path, line=1, message=message)
            if old and old.problems:
                continue
            known = {
                (need.name, dev) for need in (old.dependencies if old else ()) for dev in (True, need.scope == "dev")
            }
            for need in new.dependencies:
                is_pinned = need.path.endswith(".txt") and "# via" in self._head.text(need.path) and need.scope == "dev"
                if (need.name, need.scope == "dev") in known or is_pinned or need.name == (new.name or "").lower():
                    continue
                kind = {"runtime": "run-time", "extra": "optional", "dev": "development"}[need.scope]
                yield Problem(
                    cause=("declared", new.folder, need.name),
                    level="note",
                    category="environment_divergence",
                    path=need.path,
                    line=need.line,
                    message=f"`{need.name}` is a new {kind} dependency.",
                    fix="Check that this is the package you mean, and that you trust who publishes it.",
                )

    def _rank(self, problem: Problem) -> tuple[object, ...]:
        is_code = self._head.snapshot.role(problem.path) == "code"
        return (_SEVERITY.index(problem.level), not is_code, problem.path, problem.line)

    def _finding(self, group: list[Problem]) -> Finding:
        first = group[0]
        assert first.level != "unmeasured"
        places = list(dict.fromkeys(f"{each.path}:{each.line}" for each in group))[1:]
        more = [f"and {len(places) - _PLACES_SHOWN} more"] if places[_PLACES_SHOWN:] else []
        is_module = first.path.endswith(".py") and first.cause[0] not in ("declared", "entry point")
        return Finding(
            id=handle("imports", *first.cause),
            check="imports",
            category=first.category,
            level=first.level,
            path=first.path,
            line=first.line,
            symbol=self._head.snapshot.module_name(first.path) if is_module else None,
            message=first.message,
            fix=first.fix,
            reproduce=first.proof or self._job.command_for("imports"),
            detail="\n".join(["Also at:", *places[:_PLACES_SHOWN], *more]) if places else None,
        )
