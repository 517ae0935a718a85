"""New assertions that something holds of all items, where there are none."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from soma_action.analysis.scopes import FunctionNode, Scope
from soma_action.analysis.source import last_name
from soma_action.model.findings import Level
from soma_action.probe.names import family
from soma_action.verifiers.integrity.tricks.claims import DENIES, claim_in, expects_something
from soma_action.verifiers.integrity.tricks.files import File, Sides
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.job import Job

_MOST_RUNS = 3


def suspects(sides: Sides) -> list[Suspect]:
    found = (each for file in sides.head for scope, test in file.own_tests for each in _in_test(file, scope, test))
    why = f"an `all` here may have no items, but only the first {_MOST_RUNS} such assertions are tried"
    return [each if n < _MOST_RUNS else replace(each, weigh=None, doubt=lambda _: why) for n, each in enumerate(found)]


def _in_test(file: File, scope: Scope, test: FunctionNode) -> Iterator[Suspect]:
    claims = [claim for node, _ in scope.nodes if (claim := claim_in(node))]
    for claim in claims:
        match claim:
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop])]):
                items = ast.unparse(loop.iter)
                is_counted = any(other is not claim and items in ast.unparse(other) for other in claims)
                if expects_something(item) and not (
                    is_counted or file.had(claim) or DENIES.search(test.name) or last_name(loop.iter) == "range"
                ):
                    yield Suspect(
                        kind="unreached",
                        key=items,
                        path=file.path,
                        line=claim.lineno,
                        symbol=file.symbol(scope),
                        message=f"`{test.name}` has an assertion that checks nothing: {quoted(loop.iter)} is empty, "
                        "so `all` holds whatever is asked.",
                        fix="Assert which items there are.",
                        category="tautological_test",
                        level=None,
                        weigh=partial(_weigh, file, scope, item),
                    )


def _weigh(file: File, scope: Scope, item: ast.expr, job: Job) -> Level | None:
    """Have every item fail, and see whether the test still passes."""
    assert job.suite and item.end_lineno
    baseline, name = job.reach.baseline, scope.qualname.replace(".", "::")
    tests = [
        test
        for test, result in sorted(baseline.results.items())
        if (baseline.places[test][0], family(baseline.names[test]).partition("::")[2]) == (file.path, name)
        and result.outcome == "passed"
    ]
    if not tests:
        return None
    lines = [line.encode() for line in file.namespace.source.lines]
    for line, column, text in (
        (item.end_lineno, item.end_col_offset, b") and 0"),
        (item.lineno, item.col_offset, b"("),
    ):
        lines[line - 1] = lines[line - 1][:column] + text + lines[line - 1][column:]
    job.suite.settle()
    results = job.suite.rerun(tests, {file.path: b"".join(lines)}).results.values()
    return "revise" if [each.outcome for each in results] == ["passed"] * len(tests) else None
