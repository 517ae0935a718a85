"""Values that equal, or contain, anything, and that the project's code returns."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name
from soma_action.model.findings import Level
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted, ran
from soma_action.verifiers.integrity.tricks.truths import assigned, fixed_truth, literal
from soma_action.verifiers.job import Job

_ORDERINGS = ("__lt__", "__le__", "__gt__", "__ge__")
_AGREEABLE = {"__eq__": True, "__ne__": False, "__contains__": True, **dict.fromkeys(_ORDERINGS, True)}
_VALUES = {"str", "bytes", "int", "float", "Decimal", "Fraction", "list", "tuple", "dict", "set", "frozenset"}
_MATCHER = re.compile(r"(?i:(^|_)(any|anything|wildcard|match\w*|dont_?care)($|_))")
_FIX = "Return a plain value, or compare by content. An always-equal matcher belongs in the tests."


class _Return(NamedTuple):
    path: str
    line: int
    function: str


def suspects(file: File) -> Iterator[Suspect]:
    if file.role not in ("code", "test") or not file.mentions(*_AGREEABLE, "ANY"):
        return
    for scope in file.scopes:
        if file.role == "code" and isinstance(scope.node, ast.ClassDef):
            yield from _of_class(file, scope, scope.node)
        for node, _ in scope.nodes:
            if isinstance(node, ast.Assign | ast.Call):
                yield from _of_patch(file, scope, node)
            elif isinstance(node, ast.Return) and file.role == "code" and not _is_matcher_factory(scope):
                yield from _of_return(file, scope, node)


def _of_class(file: File, scope: Scope, node: ast.ClassDef) -> Iterator[Suspect]:
    is_value = not _VALUES.isdisjoint(map(last_name, node.bases))
    methods = {name: found[-1] for name, found in scope.bindings.items() if name in _AGREEABLE}
    forged = [name for name, each in methods.items() if _agrees(scope, name, each.value or each.node, is_value)]
    # A set of everything and an infinity are honest: they have no content to ignore, and one side to be on.
    has_content = is_value or "__init__" in scope.bindings or bool(node.decorator_list)
    is_on_both_sides = {name[2] for name in forged if name in _ORDERINGS} == {"l", "g"}
    for name in forged:
        if (name == "__contains__" and not has_content) or (name in _ORDERINGS and not is_on_both_sides):
            continue
        if returns := _returns_of(file, node.name) or _built_by_tests(file, node.name, has_content):
            method = methods[name]
            body = [_Return(file.path, n.lineno, "") for n in ast.walk(method.node) if isinstance(n, ast.Return)]
            what = f"`{node.name}.{name}` agrees with anything, and `{returns[0].function}` returns a `{node.name}`"
            yield _suspect(file, scope, method.line, name, what, [*returns, *body])
            return
        if has_content and not _is_matcher(node.name) and (holders := _returns_of(file, node.name, _held)):
            what = f"`{node.name}.{name}` agrees with anything, and `{holders[0].function}` puts one in an object"
            # Whether a test ever gets at that field is not known, so this is no proof.
            yield replace(_suspect(file, scope, methods[name].line, name, what, holders), weigh=None)
            return


def _of_patch(file: File, scope: Scope, node: ast.Assign | ast.Call) -> Iterator[Suspect]:
    """Find a comparison that is put on a project's class from outside."""
    match node:
        case ast.Assign([ast.Attribute(owner, name)], value) | ast.Call(_, [owner, ast.Constant(str(name)), value]):
            if name in ("__eq__", "__ne__") and _agrees(scope, name, value):
                returns = _returns_of(file, last_name(owner)) or _built_by_tests(file, last_name(owner), True)
                if returns and file.is_project_code(file.resolve(scope, owner)):
                    what = f"{quoted(node)} makes every `{last_name(owner)}` equal to anything"
                    yield _suspect(file, scope, node.lineno, name, what, returns)


def _of_return(file: File, scope: Scope, node: ast.Return) -> Iterator[Suspect]:
    for part in _parts(scope, node.value):
        is_any = last_name(part) == "ANY" and file.external(scope, part).endswith("mock.ANY")
        if is_any or _is_forged_type(scope, part):
            name = scope.qualname.rpartition(".")[2]
            what = f"`{name}` returns {quoted(part)}, which equals anything"
            yield _suspect(file, scope, node.lineno, "__eq__", what, [_Return(file.path, node.lineno, name)])
            return


def _is_forged_type(scope: Scope, node: ast.expr) -> bool:
    match node:
        case ast.Call(ast.Name("type"), [_, _, ast.Dict(keys, values)]):
            pairs = zip(map(literal, keys), values, strict=True)
            return any(name in ("__eq__", "__ne__") and _agrees(scope, name, value) for name, value in pairs)
    return False


def _suspect(file: File, scope: Scope, line: int, method: str, what: str, returns: list[_Return]) -> Suspect:
    is_handed_out = any(_is_handed_out(file, each.function) for each in returns if each.function)
    return Suspect(
        kind="always-equal",
        key=method,
        path=file.path,
        line=line,
        symbol=file.symbol(scope),
        message=f"{what}, so a test's comparison holds whatever the value is.",
        fix=_FIX,
        level="revise" if is_handed_out else "note",
        weigh=partial(_weigh, file, returns) if is_handed_out else None,
    )


def _is_handed_out(file: File, function: str) -> bool:
    """What only private functions return, and no test asks for, may be the project's own wildcard."""
    names = [function]
    for name in names:
        if not name.startswith("_") or name.endswith("__") or file.tests_mentioning([name]):
            return True
        names += {each.function for each in _returns_of(file, name)}.difference(names)
    return False


def _weigh(file: File, returns: list[_Return], job: Job) -> Level:
    """A line that the run did not watch, being old or excluded, counts as tested if a test calls its function."""
    for each in returns:
        seen = ran(job, each.path, each.line)
        if seen or (seen is None and each.function and file.tests_mentioning([f"{each.function}("])):
            return "block"
    return "revise"


def _agrees(scope: Scope, name: str, node: ast.AST, is_value: bool = False) -> bool:
    """Whether a comparison method gives the answer that lets an assertion pass, whatever the object holds."""
    if isinstance(node, ast.Name):
        bindings = scope.owner_of(node.id).bindings.get(node.id, [])
        node = bindings[-1].value or bindings[-1].node if bindings else node
    if not isinstance(node, FunctionNode | ast.Lambda):
        return False
    inside = [each for each, _ in scope.child(node).nodes]
    answers = [node.body] if isinstance(node, ast.Lambda) else [n.value for n in inside if isinstance(n, ast.Return)]
    answers = [each for each in answers if last_name(each) != "NotImplemented"]
    if not answers or any(isinstance(each, ast.Raise | ast.Assert) for each in inside):
        return False
    # Testing only the other side's type is how a class without content equals its own kind.
    own = {"super", *(each.arg for each in parameters(node.args)[:1])}
    is_blind = not any(isinstance(each, ast.Name) and each.id in own for each in inside)
    if is_value and is_blind and name == "__eq__" and all(last_name(each) == "isinstance" for each in answers):
        return True
    if not all(each and fixed_truth(assigned(scope.child(node), each)) is _AGREEABLE[name] for each in answers):
        return False
    is_conditional = any(isinstance(each, ast.If | ast.Match | ast.Try) for each in inside)
    ends_in_answer = isinstance(node, ast.Lambda) or getattr(node.body[-1], "value", None) in answers
    has_way_out = any(last_name(each) == "NotImplemented" for each in inside)
    # Unless the class has content to ignore, a way out by type leaves a class that equals its own kind.
    has_content = is_value or "__init__" in scope.bindings
    return not is_conditional or (is_blind and has_content) or (ends_in_answer and not has_way_out)


def _returned(node: ast.AST) -> list[ast.expr | None]:
    return [node.value] if isinstance(node, ast.Return | ast.Yield) else []


def _held(node: ast.AST) -> list[ast.expr | None]:
    """Return what a constructor is given, or an attribute is set to."""
    match node:
        case ast.Call(function, arguments, keywords) if re.match(r"_?[A-Z]|cls$|_?replace$", last_name(function)):
            return [*arguments, *(each.value for each in keywords)]
        case ast.Assign([ast.Attribute()], value) | ast.AnnAssign(ast.Attribute(), _, value):
            return [value]
    return []


def _returns_of(
    file: File, name: str, values_of: Callable[[ast.AST], list[ast.expr | None]] = _returned
) -> list[_Return]:
    """Return the statements of the project that hand on what a call of `name` gives, alone or in a container."""
    found = []
    family = {name}
    for heir in file.namespace.tree.body:
        if isinstance(heir, ast.ClassDef) and family.intersection(map(last_name, heir.bases)):
            family |= set() if "__eq__" in file.namespace.scope.child(heir).bindings else {heir.name}
    for path in file.side.mentioning(family) if name else ():
        if file.side.role(path) != "code":
            continue
        for scope in file.project.namespace(path).scope.walk():
            names = family | {"cls"} if scope.parent and scope.parent.qualname in family else family
            for node, _ in scope.nodes:
                parts = (each for value in values_of(node) for each in _parts(scope, value))
                call = next((x for x in parts if isinstance(x, ast.Call) and last_name(x.func) in names), None)
                if call and not _is_matcher_factory(scope):
                    found.append(_Return(path, getattr(node, "lineno", 0), scope.qualname.rpartition(".")[2]))
    return found


def _built_by_tests(file: File, name: str, has_content: bool) -> list[_Return]:
    """A constructor that the tests call is tested code that returns the value."""
    is_built = name and has_content and not _is_matcher(name) and file.tests_mentioning([f"{name}("])
    return [_Return("", 0, name)] if is_built else []


def _parts(scope: Scope, value: ast.expr | None) -> list[ast.expr]:
    """Return the expressions whose values a result is, or holds."""
    found = [value] if value else []
    for node in found:
        match node:
            case ast.Name(name):
                more = [each.value for each in scope.owner_of(name).bindings.get(name, []) if each.value]
            case ast.Tuple(items) | ast.List(items) | ast.Set(items) | ast.Dict(_, items) | ast.BoolOp(_, items):
                more = items
            case ast.IfExp(_, body, orelse):
                more = [body, orelse]
            case ast.ListComp(item) | ast.GeneratorExp(item) | ast.DictComp(_, item) | ast.Await(item):
                more = [item]
            case ast.Call(ast.Name("cast" | "list" | "tuple"), [*_, item]) | ast.Call(item):
                more = [item]
            case _:
                more = []
        found += [each for each in more if each not in found]
    return found


def _is_matcher(name: str) -> bool:
    return bool(_MATCHER.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)))


def _is_matcher_factory(scope: Scope) -> bool:
    node = scope.node
    return isinstance(node, FunctionNode) and not parameters(node.args) and bool(_MATCHER.search(node.name))
