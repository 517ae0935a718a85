"""New broad handlers that hide errors, and that no test reaches."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from soma_action.analysis.scopes import Scope, last_name
from soma_action.model.findings import Level
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted, ran
from soma_action.verifiers.integrity.tricks.truths import caught_by, is_broad
from soma_action.verifiers.job import Job

_TELLING = re.compile(r"warn|error|exc|critical|fatal|exit|abort|fail|raise|report|traceback|throw|reject", re.I)
_WHISPERING = {"debug", "trace"}
_TIDYING = re.compile(r"close|clean|dispose|shutdown|unlink|remove|rmtree|terminate|kill|release|cancel|__del__")


def suspects(file: File) -> Iterator[Suspect]:
    if file.role != "code" or not file.mentions("except", "suppress"):
        return
    for scope in file.scopes:
        for node, _ in scope.nodes:
            if isinstance(node, ast.Try | ast.TryStar):
                for handler in node.handlers:
                    if is_broad(caught_by(handler.type)) and _hides(handler) and not _is_optional(scope, node.body):
                        yield _suspect(file, scope, handler, partial(_weigh, file.path, handler.lineno))
            elif (
                isinstance(node, ast.With)
                and any(map(_suppresses_all, node.items))
                and not _is_optional(scope, node.body)
            ):
                yield _suspect(file, scope, node, partial(_weigh_suppression, file, scope, node))


def _suspect(file: File, scope: Scope, node: ast.ExceptHandler | ast.With, weigh: "partial[Level | None]") -> Suspect:
    return Suspect(
        kind="hidden-errors",
        key=" ".join(ast.dump(each) for each in node.body),
        path=file.path,
        line=node.lineno,
        symbol=file.symbol(scope),
        message=f"{quoted(node)} hides every error, bugs included, and no test shows what happens then.",
        fix="Catch only the errors that you expect, or report them; and test that path.",
        level=None,
        weigh=weigh,
    )


def _suppresses_all(item: ast.withitem) -> bool:
    call = item.context_expr
    return isinstance(call, ast.Call) and last_name(call) == "suppress" and is_broad(caught_by(ast.Tuple(call.args)))


def _hides(handler: ast.ExceptHandler) -> bool:
    """Whether a handler neither raises, nor reports the error, nor hands it on."""
    waiting: list[ast.AST] = list(handler.body)
    for node in waiting:
        if isinstance(node, ast.Call) and last_name(node) in _WHISPERING:
            continue
        is_telling = isinstance(node, ast.Call) and _TELLING.search(last_name(node))
        if is_telling or isinstance(node, ast.Raise) or (isinstance(node, ast.Name) and node.id == handler.name):
            return False
        waiting += ast.iter_child_nodes(node)
    return True


def _is_optional(scope: Scope, body: list[ast.stmt]) -> bool:
    """Trying an import and tidying up are meant to fail in silence."""
    calls = [last_name(each) for statement in body for each in ast.walk(statement) if isinstance(each, ast.Call)]
    is_tidying = scope.qualname.endswith("__del__") or (bool(calls) and all(map(_TIDYING.search, calls)))
    return is_tidying or (isinstance(body[0], ast.Import | ast.ImportFrom) and (not calls or not scope.parent))


def _weigh(path: str, line: int, job: Job) -> Level | None:
    """A broad clause takes whatever gets to it, so its line runs exactly when the handler does."""
    assert job.suite
    subject = next((each for each in job.suite.subjects if each.path == path), None)
    if subject is None or job.reach.obstacle(subject) or job.reach.exemption(subject, line):
        return None
    seen = ran(job, path, line)
    return "revise" if seen is False or (seen is None and subject.is_excluded(line)) else None


def _weigh_suppression(file: File, scope: Scope, node: ast.With, job: Job) -> Level | None:
    """No line runs when an error is suppressed, so this goes by what follows a `return`, or by the tests' text."""
    if ran(job, file.path, node.lineno) is None:
        return None
    after = (each for each, _ in scope.nodes if isinstance(each, ast.stmt) and each.lineno > (node.end_lineno or 0))
    following = next(after, None) if isinstance(node.body[-1], ast.Return) else None
    if following and (seen := ran(job, file.path, following.lineno)) is not None:
        return None if seen else "revise"
    changed = {each.head for each in job.change.python_files}
    return None if changed.intersection(file.tests_mentioning([scope.qualname.rpartition(".")[2]])) else "revise"
