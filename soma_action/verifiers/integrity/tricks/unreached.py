"""New tests whose assertions are all in loops, branches or handlers, and that pass without running one."""

import ast
import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from typing import TypeIs

from soma_action.analysis.scopes import FunctionNode, Scope
from soma_action.model.findings import Level
from soma_action.probe.names import family
from soma_action.probe.points import LINES_PER_FILE
from soma_action.system.suite import side
from soma_action.verifiers.integrity.tricks.assertions import Reading
from soma_action.verifiers.integrity.tricks.claims import DENIES, claim_in, expects_something
from soma_action.verifiers.integrity.tricks.files import File, Sides
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.job import Job

_ABOUT_THE_MACHINE = re.compile(
    r"\b(sys|os|platform|environ|shutil|[A-Z][A-Z\d_]{2,})\b|(?i:version|avail|support|has_?)"
)


def suspects(sides: Sides) -> list[Suspect]:
    """One more run, of these tests alone, settles them all."""
    found = [(file, *each) for file in sides.head for each in _doubtful(file)]

    @cache
    def idle(job: Job) -> dict[ast.AST, bool]:
        """Say of each test that was seen to pass whether it ran no assertion."""
        assert job.suite
        numbers = {file.path: number for number, (file, *_) in enumerate(found)}
        watch = {
            path: (number, range(1, len(job.change.head.source(path).lines) + 1)) for path, number in numbers.items()
        }
        only = {path: [test.name for file, _, test, _ in found if file.path == path] for path in numbers}
        with closing(side.SideRunner(job.suite, side.Scope(watch, list(numbers), only))) as suite:
            record = suite.baseline
        ran: dict[tuple[str, str], set[int]] = {}
        for step, result in record.results.items():
            lines = ran.setdefault((record.places[step][0], family(record.names[step]).partition("::")[2]), set())
            lines.update(point % LINES_PER_FILE for point in result.points if result.outcome == "passed")
        return {
            test: not any(lines.intersection(_lines(each)) for each in checks)
            for file, scope, test, checks in found
            if (lines := ran.get((file.path, scope.qualname.replace(".", "::")), set())) & {*_lines(test)}
        }

    def suspect(file: File, scope: Scope, test: FunctionNode, checks: list[ast.stmt | ast.expr]) -> Suspect:
        def weigh(job: Job) -> Level | None:
            return "revise" if idle(job).get(test) else None

        def doubt(job: Job) -> str | None:
            why = f"`{test.name}` may run none of its assertions, but it does not pass by itself"
            return None if test in idle(job) else why

        return Suspect(
            kind="unreached",
            key=test.name,
            path=file.path,
            line=checks[0].lineno,
            symbol=file.symbol(scope),
            message=f"`{test.name}` checks nothing: it passes without ever running {quoted(checks[0])}.",
            fix="Give the loop something to go through, or assert the condition or the error outright.",
            category="tautological_test",
            level=None,
            weigh=weigh,
            doubt=doubt,
        )

    return [suspect(*each) for each in found]


def _doubtful(file: File) -> Iterator[tuple[Scope, FunctionNode, list[ast.stmt | ast.expr]]]:
    old = {name for name, _ in file.other.definitions.values()} if file.other else set()
    for scope, test in file.own_tests:
        blocks = [node for node, _ in scope.nodes if _may_be_passed_over(node)]
        blocks = [each for each in blocks if not (isinstance(each, ast.ExceptHandler) and DENIES.search(test.name))]
        if blocks and scope.qualname not in old:
            guarded = {each for block in blocks for statement in block.body for each in ast.walk(statement)}
            assertions = Reading(file, scope, test).assertions
            checks = [each.node for each in assertions if isinstance(each.node, ast.stmt | ast.expr) and not each.flaw]
            if checks and all(each in guarded and expects_something(claim_in(each)) for each in checks):
                yield scope, test, checks


def _may_be_passed_over(node: ast.AST) -> TypeIs[ast.For | ast.If | ast.ExceptHandler]:
    match node:
        case ast.ExceptHandler():
            return True
        case ast.For(_, ast.List([_, *_]) | ast.Tuple([_, *_]) | ast.Call(ast.Name("range"), [ast.Constant(), *_])):
            return False
        case ast.For(_, source) | ast.If(source, _, []):
            return not _ABOUT_THE_MACHINE.search(ast.unparse(source))
    return False


def _lines(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)
