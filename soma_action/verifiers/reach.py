"""What the baseline ran of the changed logic, and what it could not have run."""

import ast
import re
from functools import cache, cached_property
from typing import Literal

from soma_action.analysis.change import Change
from soma_action.analysis.conditions import truth
from soma_action.analysis.project import Project
from soma_action.analysis.roles import is_loose_script
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.subjects import Logic, Subject
from soma_action.probe.points import LINES_PER_FILE
from soma_action.system.suite.records import Record

Exemption = Literal["elsewhere", "script"]
"""Code for another platform or Python version; or code that only a script or a type checker gets to."""
_SETS_A_TRACER = re.compile(r"(?m)^[ \t]*(?:sys|threading)\.set(?:trace|profile)\(")
_WINDOWS_MODULES = {"winreg", "msvcrt", "winsound", "_winapi"}


@cache
def _for_windows(subject: Subject) -> list[range]:
    """Return the lines of the changed functions that import one of Windows's modules, whatever path they take."""

    def imported(statement: ast.stmt) -> set[str | None]:
        if isinstance(statement, ast.Import):
            return {alias.name for alias in statement.names}
        return {statement.module} if isinstance(statement, ast.ImportFrom) and not statement.level else set()

    functions = [node for logic in subject.logic if isinstance(node := logic.changed.unit.node, FunctionNode)]
    return [
        range(node.lineno, (node.end_lineno or 0) + 1)
        for node in functions
        if any(imported(statement) & _WINDOWS_MODULES for statement in node.body)
    ]


class Reach:
    def __init__(self, baseline: Record, change: Change) -> None:
        self.baseline = baseline
        self._head, self._project = change.head, Project.of(change.head)
        self._tests: dict[int, list[int]] = {}
        for test, result in sorted(baseline.results.items()):
            for point in result.points:
                self._tests.setdefault(point, []).append(test)
        self._is_a_backport = cache(self._imported_only_elsewhere)
        self._branches = set(baseline.notes.get("branch", ()))
        self._files_run = {point // LINES_PER_FILE for point in (*self._tests, *baseline.import_points)}

    @cached_property
    def passing(self) -> list[int]:
        """The tests that a mutant can be held against. One that is expected to fail counts while it does."""
        return [test for test, result in sorted(self.baseline.results.items()) if self._passes(test)]

    def passing_tests(self, subject: Subject, line: int) -> list[int]:
        return [test for test in self._tests.get(subject.point(line), ()) if self._passes(test)]

    def ran(self, subject: Subject, line: int) -> bool:
        return subject.point(line) in self._tests or self.ran_at_import(subject, line)

    def touched(self, subject: Subject) -> bool:
        """Whether the tests loaded the file at all."""
        return subject.number in self._files_run or str(subject.number) in self.baseline.notes.get("met", ())

    def is_untried_script(self, subject: Subject) -> bool:
        """At the root, or in a package named for scripts, only the wheel tells one from the project's modules."""
        if self.touched(subject):
            return False
        if "/" in subject.path:
            is_loose = is_loose_script(subject.path, self._head.paths, self._head.read)
            if is_loose or not subject.path.startswith(("scripts/", "tools/")):
                return is_loose
        from soma_action.analysis.manifests import Manifests  # slow to import

        body = subject.source.tree.body if subject.source.tree else []
        acts = any(isinstance(each, ast.Expr) and isinstance(each.value, ast.Call) for each in body)
        return (acts or "__main__" in subject.source.text) and Manifests(self._head).leaves_out(subject.path)

    def ran_at_import(self, subject: Subject, line: int) -> bool:
        return subject.point(line) in self.baseline.import_points

    def took(self, subject: Subject, origin: int, end: int) -> bool:
        return f"{subject.point(origin)} {end}" in self._branches

    def obstacle(self, subject: Subject) -> str | None:
        """Say why it would mean nothing that a statement of this file did not run."""
        baseline = self.baseline
        if not baseline.collected:
            return "pytest did not get as far as the tests"
        if baseline.end != "done":
            return "the test run ended early"
        if not self.passing and any(result.failure for result in baseline.results.values()):
            return "no test passes in this environment"
        if subject.number not in self._files_run and str(subject.number) in baseline.notes.get("stranger", ()):
            return "the tests import another copy of this file; install the project editable"
        if "unfollowed" in baseline.notes and not self.touched(subject):
            return "the tests start Python with -I, -E or -S, where Soma cannot see what runs"
        if self.touched(subject) and _SETS_A_TRACER.search(subject.source.text):
            return "it may run as a trace function, where Soma cannot see what runs"
        return self.lost_tests(subject)

    def exemption(self, subject: Subject, line: int) -> Exemption | None:
        guards = self._project.guards(subject.path)
        context = guards.at(line)
        if context.main or context.type_checking:
            return "script"
        if self.ran(subject, line):
            return None
        was_passed_over = not context.in_function and self.touched(subject)
        is_optional = was_passed_over and any(map(guards.asks_what_is_installed, context.conditions))
        is_foreign = not context.can_run(self.baseline.target) or any(line in each for each in _for_windows(subject))
        is_foreign = is_foreign or self._is_a_backport(subject.path)
        return "elsewhere" if is_optional or context.is_fallback or is_foreign else None

    def _imported_only_elsewhere(self, path: str, seen: tuple[str, ...] = ()) -> bool:
        """Whether its package imports this private module, and only for another platform or Python version."""
        folder, _, name = path.removesuffix(".py").rpartition("/")
        importing = re.compile(rf"^[ \t]*(?:from|import) .*\b{re.escape(name)}\b", re.MULTILINE)
        siblings = [each for each in self._head.python_paths if each.startswith(f"{folder}/") and each != path]
        places = [
            (each, text.count("\n", 0, found.start()) + 1)
            for each in (siblings if re.match("_[^_]", name) else ())
            if name.encode() in self._head.read(each) and self._head.role(each) == "code"
            for text in [self._head.source(each).text]
            for found in importing.finditer(text)
        ]
        live = {each for each, line in places if self._project.guards(each).at(line).can_run(self.baseline.target)}
        others = live - {*seen}
        return any(each not in live for each, _ in places) and all(
            self._imported_only_elsewhere(x, (*seen, path)) for x in others
        )

    def settled_conditions(self, logic: Logic) -> set[int]:
        """Return the changed `if` statements that the interpreter, and not the tests, sends one way."""
        guards = self._project.guards(logic.subject.path)
        facts = {**self.baseline.target.facts()[0], "__name__": "imported"}
        conditions = [each.node for each in logic.changed.statements if isinstance(each.node, ast.If)]
        return {
            node.lineno
            for node in conditions
            if truth(guards.value(node.test, facts)) is not None
            or (not logic.is_function and guards.asks_what_is_installed(node.test))
        }

    def lost_tests(self, subject: Subject) -> str | None:
        """Say so if a test file that names this module, or one of its changed functions, was not run."""
        names = (logic.symbol.rpartition(".")[2] for logic in subject.logic)
        words = {self._head.module_name(subject.path).rpartition(".")[2], *(name for name in names if name[:2] != "__")}
        for path, reason in self._unrun_test_files.items():
            if words & set(re.findall(r"\w+", self._head.source(path).text)):
                return f"{path}, which seems to test it, {reason}"
        return None

    @cached_property
    def _unrun_test_files(self) -> dict[str, str]:
        head, baseline = self._head, self.baseline
        broken = {file.path: "cannot be collected" for file in baseline.uncollectable if file.path in head.paths}
        unseen = [] if baseline.names or broken else head.mentioning(["def test"])
        return broken | dict.fromkeys(unseen, "is not found by pytest; name it in `pytest_args`")

    def _passes(self, test: int) -> bool:
        return self.baseline.results[test].outcome in ("passed", "xfailed")
