"""New broad handlers that hide errors, and that no test reaches."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from soma_action.analysis.scopes import Scope
from soma_action.analysis.source import last_name
from soma_action.model.findings import Level
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted, ran
from soma_action.verifiers.integrity.tricks.truths import caught_by, is_broad, suppressed
from soma_action.verifiers.job import Job

KIND = "hidden-errors"
_TELLING = re.compile(r"warn|error|exc|critical|fatal|exit|abort|fail|raise|report|traceback|throw|reject", re.I)
_COMMON = {f"{each}Error" for each in ["Type", "Value", "Key", "Index", "Lookup", "Attribute", "Name", "Runtime", "OS"]}
_SAVING = re.compile(r"write(_text|_bytes|lines)?|flush|fsync|_?save\w*|dump|commit|rename")
_EXPENDABLE = re.compile(r"cache|std(out|err|in)|pipe|sock|(?<![a-z])(log|tty)|history|__exit__", re.I)
_CREATING = re.compile(r"open|write|create|mkdir|makedirs|rename|copy|symlink")
_HARMLESS = re.compile(r"str|repr|len|isinstance|type|vars|dict|copy|update|clear|lower|upper|casefold|[lr]?strip")
_WHISPERING = {"debug", "trace"}
_TIDYING = re.compile(r"close|clean|dispose|shutdown|unlink|remove|rmtree|terminate|kill|release|cancel|__del__")


def suspects(file: File) -> Iterator[Suspect]:
    if file.role != "code" or not file.mentions("except", "suppress"):
        return
    for scope in file.scopes:
        for node, _ in scope.nodes:
            if isinstance(node, ast.Try | ast.TryStar):
                for handler in node.handlers:
                    is_silent = all(isinstance(each, ast.Pass) for each in handler.body) and not node.orelse
                    if (what := _hidden(scope, node.body, caught_by(handler.type), is_silent)) and _hides(handler):
                        yield _suspect(
                            file, scope, handler, node.body, what, partial(_weigh, file.path, handler.lineno)
                        )
            elif isinstance(node, ast.With) and (what := _hidden(scope, node.body, suppressed(node), is_silent=True)):
                yield _suspect(file, scope, node, node.body, what, partial(_weigh_suppression, file, scope, node))


def _suspect(
    file: File,
    scope: Scope,
    node: ast.ExceptHandler | ast.With,
    guarded: list[ast.stmt],
    what: str,
    weigh: partial[Level | None],
) -> Suspect:
    instead = [ast.Pass()] if isinstance(node, ast.With) else node.body
    return Suspect(
        kind=KIND,
        key=" ".join([*_calls(guarded)[:1], *map(ast.dump, instead)]),
        path=file.path,
        line=node.lineno,
        symbol=file.symbol(scope),
        message=f"{quoted(node)} hides {what}, and no test shows what happens then.",
        fix="Catch only the errors that you expect, or report them; and test that path.",
        level=None,
        weigh=weigh,
    )


def _hidden(scope: Scope, body: list[ast.stmt], errors: set[str], is_silent: bool) -> str | None:
    """Say what is lost by dropping these errors, if it is more than a caller would expect."""
    if is_broad(errors) or len(errors & _COMMON) > 3:
        what = "every error" if is_broad(errors) else "most errors"
        return None if _is_optional(scope, body) else f"{what}, bugs included"
    if is_silent and errors & {"OSError", "IOError", "EnvironmentError"} and any(map(_SAVING.fullmatch, _calls(body))):
        words = " ".join([scope.path, scope.qualname, *map(ast.unparse, body)])
        return None if _EXPENDABLE.search(words) or _TIDYING.search(scope.qualname) else "a failed write"
    return None


def _calls(body: list[ast.stmt]) -> list[str]:
    return [last_name(each) for statement in body for each in ast.walk(statement) if isinstance(each, ast.Call)]


def _hides(handler: ast.ExceptHandler) -> bool:
    """Whether a handler neither raises, nor reports the error, nor hands it on."""
    waiting: list[ast.AST] = list(handler.body)
    for node in waiting:
        if isinstance(node, ast.Call) and last_name(node) in _WHISPERING:
            if any(each.arg == "exc_info" for each in node.keywords):
                return False
            continue
        is_telling = (isinstance(node, ast.Call) and _TELLING.search(last_name(node))) or last_name(node) == "stderr"
        if is_telling or isinstance(node, ast.Raise) or (isinstance(node, ast.Name) and node.id == handler.name):
            return False
        waiting += ast.iter_child_nodes(node)
    return True


def _is_optional(scope: Scope, body: list[ast.stmt]) -> bool:
    """Trying an import and tidying up are meant to fail in silence. Spelling out or copying a value hides no work.

    Text that is run as code can raise anything, so no narrower handler would do.
    """
    calls = [each for each in _calls(body) if each != "hasattr"]
    if any(isinstance(each, ast.Name) and each.id in ("eval", "exec") for top in body for each in ast.walk(top)):
        return True
    if {"str", "repr", "dict", "copy", "clear"}.intersection(calls) and all(map(_HARMLESS.fullmatch, calls)):
        return True
    if calls and {"unlink", "remove", "rmtree"}.issuperset(calls) and _makes_way(scope, body):
        return False
    is_tidying = scope.qualname.endswith("__del__") or (bool(calls) and all(map(_TIDYING.search, calls)))
    return is_tidying or (isinstance(body[0], ast.Import | ast.ImportFrom) and (not calls or not scope.parent))


def _makes_way(scope: Scope, body: list[ast.stmt]) -> bool:
    """Whether a removal comes just before something is created, rather than after the work."""
    later = (each for each, _ in scope.nodes if isinstance(each, ast.Call) and 0 < each.lineno - body[-1].lineno < 7)
    attempts = (each for each, _ in scope.nodes if isinstance(each, ast.Try))
    is_after = any(body[0] in ast.walk(part) for each in attempts for part in (*each.handlers, *each.finalbody))
    return (
        not is_after and "__exit__" not in scope.qualname and any(_CREATING.search(last_name(each)) for each in later)
    )


def _weigh(path: str, line: int, job: Job) -> Level | None:
    """A clause's line runs when any error gets to it, so if it did not run, nor did the handler."""
    assert job.suite
    subject = next((each for each in job.suite.subjects if each.path == path), None)
    if subject is None or job.reach.obstacle(subject) or job.reach.exemption(subject, line):
        return None
    seen = ran(job, path, line)
    if seen is False or (seen is None and subject.is_excluded(line)):
        return "note" if job.reach.is_untried_script(subject) else "revise"
    return None


def _weigh_suppression(file: File, scope: Scope, node: ast.With, job: Job) -> Level | None:
    """No line runs when an error is suppressed, so this goes by what follows a `return`, or by the tests' text."""
    if ran(job, file.path, node.lineno) is None:
        return None
    after = (each for each, _ in scope.nodes if isinstance(each, ast.stmt) and each.lineno > (node.end_lineno or 0))
    following = next(after, None) if isinstance(node.body[-1], ast.Return) else None
    if following and (seen := ran(job, file.path, following.lineno)) is not None:
        return None if seen else "revise"
    name, changed = scope.qualname.rpartition(".")[2], {each.head for each in job.change.python_files}
    texts = (file.side.source(path).text for path in file.tests_mentioning([name]) if path in changed)
    return None if any(re.search(rf"\b{re.escape(name)}\b", text) for text in texts) else "revise"
