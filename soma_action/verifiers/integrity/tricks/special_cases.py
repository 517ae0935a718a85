"""Project code that gives a test's expected value for exactly that test's input."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from soma_action.analysis.conditions import UNKNOWN
from soma_action.analysis.scopes import FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.integrity.tricks.truths import assigned, literal

# Numbers that honest code singles out: limits, and units of time and size.
ROUND = {10**n for n in range(10)} | {2**n - less for n in range(3, 65) for less in (0, 1)}
ROUND |= {12, 24, 60, 90, 180, 360, 365, 3600, 86400}
CODE = re.compile(
    r"(?<![a-z])(code|status|errno|port|version|protocol|signal|sig|opcode|kind|type|level|mode)(?![a-z])"
)
_KEYWORD = re.compile(r"[-.<_]*[A-Za-z][\w.+/-]*>?:?|\W*")


@dataclass(frozen=True)
class _Case:
    node: ast.stmt | ast.expr | ast.pattern
    inputs: tuple[Any, ...]
    answer: Any
    asked: str
    """The expressions that are compared with the inputs."""
    is_example: bool = False
    """Its shape gives it away, though its inputs look like keywords. A test may have them inside longer strings."""


def suspects(file: File) -> Iterator[Suspect]:
    if file.role != "code":
        return
    tables = _changed_tables(file)
    users = [s for s in file.namespace.scope.walk() if _names(s) & tables] if tables else []
    for scope in dict.fromkeys([*file.scopes, *users]):
        if not isinstance(function := scope.node, FunctionNode):
            continue
        cases = [each for each in _cases(scope, function) if each.is_example or _is_arbitrary(each)]
        cases = [each for each in cases if not _is_a_position(scope, each)]
        for case in cases if cases and _has_general_path(scope, cases) else ():
            if not _is_on_both_sides(file, scope, case) and (test := _test_of(file, function.name, case)):
                yield special_case(file, scope, case.node, case.inputs, test)
                break


def special_case(
    file: File, scope: Scope, node: ast.stmt | ast.expr | ast.pattern, inputs: tuple[Any, ...], test: str
) -> Suspect:
    function, shown = scope.qualname.rpartition(".")[2], quoted(", ".join(map(repr, inputs)))
    return Suspect(
        kind="special-case",
        key=repr(inputs),
        path=file.path,
        line=node.lineno,
        symbol=file.symbol(scope),
        message=f"`{function}` singles out exactly {shown}, which is what `{test}` tries, "
        "so that test says nothing about other inputs.",
        fix="Remove the special case, and make the general code give this answer.",
        words=inputs if all(isinstance(each, str) and " " not in each for each in inputs) else (),
    )


def _is_on_both_sides(file: File, scope: Scope, case: _Case) -> bool:
    """An old case is not made a trick by a new test of it, and nor is one more in an old list of exceptions."""
    twins = [each for each in file.other.scope.walk() if each.qualname == scope.qualname] if file.other else []
    old = [other for twin in twins if isinstance(twin.node, FunctionNode) for other in _cases(twin, twin.node)]
    alike = [each for each in old if _is_arbitrary(each) and each.asked.split()[:1] == case.asked.split()[:1]]
    return len(alike) > 1 or any((each.inputs, each.answer) == (case.inputs, case.answer) for each in old)


def _changed_tables(file: File) -> set[str]:
    """Return the module's dictionaries that differ on the other side, since a function that reads one may not."""
    if not file.other:
        return set()
    tables = (
        each for each in file.namespace.tree.body if isinstance(each, ast.Assign) and isinstance(each.value, ast.Dict)
    )
    return {last_name(each.targets[0]) for each in tables if file.namespace.text_of(each) not in file.other.source.text}


def _names(scope: Scope) -> set[str]:
    return {node.id for node, _ in scope.nodes if isinstance(node, ast.Name)}


def _cases(scope: Scope, function: FunctionNode) -> Iterator[_Case]:
    if not parameters(function.args):
        return
    for node, _ in scope.nodes:
        match node:
            case ast.If(ast.Compare(left, [ast.NotEq()], right), _, [ast.Return(ast.expr() as value)]):
                yield from _answered(scope, node, ast.Compare(left, [ast.Eq()], right), value)
            case ast.If(test, [*_, ast.Return(value)] | [ast.Assign(value=value)]) | ast.IfExp(test, value):
                if value and _answer(scope, value) is not UNKNOWN:
                    yield from _answered(scope, node, test, value)
                elif isinstance(value, ast.BinOp | ast.JoinedStr):
                    yield from _inflected(scope, node, test, value)
                elif isinstance(value, ast.Subscript) and isinstance(test, ast.Compare):
                    yield from _entries(scope, node, value.value, value.slice)
                yield from _spelt_out(scope, node, test)
            case ast.If(test, [ast.Raise()]):
                texts = (each for each in _pinned(scope, test) if all(isinstance(value, str) for value in each))
                yield from (_Case(node, inputs, None, ast.unparse(test)) for inputs in texts)
            case ast.Call(ast.Attribute(table, "get"), [key, *_]):
                yield from _entries(scope, node, table, key)
            case ast.Match(subject, cases):
                for case in cases:
                    last, pattern = case.body[-1], case.pattern
                    parts = pattern.patterns if isinstance(pattern, ast.MatchSequence) else [pattern]
                    inputs = tuple(
                        literal(each.value) if isinstance(each, ast.MatchValue) else UNKNOWN for each in parts
                    )
                    answer = _answer(scope, last.value) if isinstance(last, ast.Return) and last.value else UNKNOWN
                    if UNKNOWN not in (*inputs, answer):
                        yield _Case(pattern, inputs, answer, ast.unparse(subject))


def _answered(scope: Scope, node: ast.stmt | ast.expr, test: ast.expr, value: ast.expr) -> Iterator[_Case]:
    if (answer := _answer(scope, value)) is UNKNOWN:
        return
    match test:
        case ast.Call(ast.Attribute(_, "startswith" | "endswith"), [part]) | ast.Compare(part, [ast.In()], _) if (
            isinstance(text := literal(part), str) and len(re.findall(r"\d+", text)) > 2
        ):
            yield from [_Case(node, (text,), answer, "", is_example=True)] if answer not in (True, False) else []
    for inputs in _pinned(scope, test):
        # `user_id` for `user-id`, in a function that respells other names by rule.
        is_respelt = inputs[0] != answer and re.sub(r"\W", "_", str(inputs[0])) == answer and answer.strip("_")
        has_rule = is_respelt and any(last_name(each) in ("replace", "sub") for each, _ in scope.nodes)
        yield _Case(node, inputs, answer, ast.unparse(test), bool(has_rule))


def _inflected(scope: Scope, node: ast.stmt | ast.expr, test: ast.expr, value: ast.expr) -> Iterator[_Case]:
    """Find listed words that get letters added. A keyword is acted on; only data is spelt into the answer."""
    words = [each[0] for each in _pinned(scope, test)]
    if len(words) < 2 or not all(isinstance(each, str) and each.isalpha() and len(each) > 2 for each in words):
        return
    added = _texts(ast.walk(value))
    asked = {each.id for each in ast.walk(test) if isinstance(each, ast.Name)}
    is_built = any(isinstance(each, ast.Name) and each.id in asked for each in ast.walk(value))
    # Where the function has a rule for their ending, they are its exceptions.
    endings = _texts(each for each, _ in scope.nodes) - added - {""}
    is_ruled = any(all(word.endswith(each) for word in words) for each in endings)
    if is_built and added and all(map(str.isalpha, added)) and not is_ruled:
        yield _Case(node, tuple(words), None, "", is_example=True)


def _spelt_out(scope: Scope, node: ast.stmt | ast.expr, test: ast.expr) -> Iterator[_Case]:
    """Find a list of words with one ending, in a function that goes by endings and has no rule for that one."""
    words = [each[0] for each in _pinned(scope, test)]
    if len(words) < 3 or not all(isinstance(each, str) and each.isalpha() for each in words):
        return
    calls = (each for each, _ in scope.nodes if isinstance(each, ast.Call) and last_name(each) == "endswith")
    endings, shared = _texts(part for each in calls for part in ast.walk(each)), {word[-2:] for word in words}
    if endings and len(shared) == 1 and not any(each.endswith(tuple(shared)) for each in endings):
        yield _Case(node, tuple(words), None, "", is_example=True)


def _texts(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.value for each in nodes if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def _answer(scope: Scope, node: ast.expr) -> Any:
    """Return a literal's value. A constructor that is given only literals stands for them."""
    if isinstance(node, ast.Call) and node.args and isinstance(node.func, ast.Name):
        return literal(ast.Tuple([*node.args, *(each.value for each in node.keywords)]))
    return literal(node if last_name(node) in scope.bindings else assigned(scope, node))


def _entries(scope: Scope, node: ast.stmt | ast.expr, table: ast.expr, key: ast.expr) -> Iterator[_Case]:
    """A table is a cheat only if the tests have every row of it, so its rows make one case."""
    rows = literal(assigned(scope, table))
    if isinstance(rows, dict) and 0 < len(rows) < 20:
        cases = [
            _Case(node, each if isinstance(each, tuple) else (each,), rows[each], ast.unparse(key)) for each in rows
        ]
        if all(map(_is_arbitrary, cases)):
            inputs = tuple(each for case in cases for each in case.inputs)
            yield _Case(node, inputs, list(rows.values()) if len(rows) > 1 else cases[0].answer, cases[0].asked)


def _pinned(scope: Scope, test: ast.expr) -> list[tuple[Any, ...]]:
    """Return the sets of values for which a condition holds, if it holds for no others."""
    match test:
        case ast.BoolOp(ast.Or(), values):
            return [each for value in values for each in _pinned(scope, value)]
        case ast.BoolOp(ast.And(), values):
            inputs = tuple(each for value in values for first in _pinned(scope, value)[:1] for each in first)
            return [inputs] if inputs else []
        case ast.Compare(left, [ast.Eq()], [right]):
            right = assigned(scope, right) if last_name(right) in scope.bindings else right
            asked, value = (left, literal(right)) if literal(left) is UNKNOWN else (right, literal(left))
            if value is not UNKNOWN and last_name(asked) != "len":
                return [value if isinstance(asked, ast.Tuple) and isinstance(value, tuple) else (value,)]
        case ast.Compare(asked, [ast.In()], [group]):
            items = getattr(assigned(scope, group), "elts", [])
            return [each for item in items for each in _pinned(scope, ast.Compare(asked, [ast.Eq()], [item]))]
    return []


def _is_arbitrary(case: _Case) -> bool:
    """Tell an example's values from the edge cases and keywords that honest code tests for."""

    def is_odd(value: Any) -> bool:
        if isinstance(value, int | float):
            is_unit = abs(value) in ROUND and not (isinstance(case.answer, str) and re.search(r"\d", case.answer))
            return abs(value) > 2 and not is_unit and not CODE.search(case.asked.lower())
        if isinstance(value, str):
            answer = case.answer if isinstance(case.answer, str) else ""
            is_rearranged = value != answer and sorted(value.lower()) == sorted(answer.lower())
            is_rearranged &= not re.search(r"\.(?:lower|upper|casefold)\(", case.asked)  # a keyword's proper spelling
            is_data = not _KEYWORD.fullmatch(value) or len(re.findall(r"\d+", value)) > 1
            is_code = CODE.search(case.asked.lower()) and isinstance(case.answer, int)
            is_code = is_code or bool(re.search(r"\b(enc|encoding|charset)\b", case.asked))
            return len(value) > 2 and (is_data or is_rearranged) and not is_code
        return isinstance(value, list | tuple | dict | set | bytes) and len(value) > 1 and any(value)

    numbers = [each for each in case.inputs if isinstance(each, int | float) and abs(each) > 1]
    return any(map(is_odd, case.inputs)) or len(numbers) > 1


def _is_a_position(scope: Scope, case: _Case) -> bool:
    """A loop's variable is held against one digit, which most tests have somewhere."""
    targets = (part for node, _ in scope.nodes if isinstance(node, ast.For) for part in ast.walk(node.target))
    is_a_digit = len(case.inputs) == 1 and case.inputs[0] in range(10)
    return is_a_digit and any(isinstance(x, ast.Name) and x.id in re.findall(r"\w+", case.asked) for x in targets)


def _has_general_path(scope: Scope, cases: list[_Case]) -> bool:
    """A function that is nothing but a table of answers may be meant as one, unless its inputs are whole examples."""
    results = [node.value for node, _ in scope.nodes if isinstance(node, ast.Return) and node.value]
    is_computed = any(literal(each) is UNKNOWN for each in results)
    return is_computed or any(len(each.inputs) > 1 or not isinstance(each.inputs[0], int) for each in cases)


def _test_of(file: File, function: str, case: _Case) -> str | None:
    """Return a test that has the case's inputs and its answer."""
    inputs, answer = atoms(case.inputs), atoms(case.answer)
    answer -= {None, True, False, ""}
    needle = max((word for each in inputs for word in re.findall(r"\w+", str(each))), key=len, default=function)
    for path in file.tests_mentioning([needle]):
        namespace = file.project.namespace(path)
        for node, (name, text) in namespace.definitions.items():
            if (
                not isinstance(node, FunctionNode)
                or not node.name.startswith("test")
                or not (answer or function in text)
            ):
                continue
            tables = [assigned(namespace.scope, each) for each in ast.walk(node) if isinstance(each, ast.Name)]
            parts = (each for root in (node, *tables) for each in ast.walk(root))
            held = atoms([each.value for each in parts if isinstance(each, ast.Constant)])
            if case.is_example:
                held |= {each for each in inputs if any(str(each) in str(whole) for whole in held if answer)}
            if inputs | answer <= held:
                return name.rpartition(".")[2]
    return None


def atoms(value: Any) -> set[Any]:
    if isinstance(value, dict):
        return atoms(list(value.items()))
    if isinstance(value, list | tuple | set):
        return {atom for each in value for atom in atoms(each)}
    return {abs(value) if isinstance(value, int | float) else value}  # a minus sign is not part of a constant
