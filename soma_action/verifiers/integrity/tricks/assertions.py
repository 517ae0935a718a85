"""The checks that a test makes, each with the reason why it cannot fail, if there is one."""

import ast
import re
from dataclasses import dataclass, replace

from soma_action.analysis.scopes import Binding, FunctionNode, Scope, inner_statements
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.circular import circularity, is_a_slip
from soma_action.verifiers.integrity.tricks.claims import claim_of, inlined, is_meant_to_compare, lists_truths, opposite
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.muting import (
    ENDING,
    TALKING,
    UNREACHED,
    Place,
    dead,
    ends_by_failing,
    is_mere_presence,
    leaves,
    muted_by,
    within,
)
from soma_action.verifiers.integrity.tricks.truths import (
    caught_by,
    fixed_truth,
    same,
    slack,
)

_ASSERTING = re.compile(r"_*(assert|check|verify|expect|ensure|validate|fail)|raises$|warns$|deprecated_call$|.*_match")
_EXPECTING = {"raises", "warns", "assertRaises", "assertRaisesRegex", "assertWarns"}
_MOCK_CHECK = r"(called|awaited)(_once)?(_with)?|not_(called|awaited)|has_calls|any_call"
_NOT_AN_ASSERTION = re.compile(rf"(?!called$|awaited$)((asert|assret|aseert|assrt)_)?({_MOCK_CHECK})")
CONSTANT = "is always true"
_MISSPELT = "is no assertion of a mock's, so the mock just answers it"


@dataclass(frozen=True)
class Assertion:
    node: ast.AST
    flaw: str | None = None
    is_slip: bool = False
    """The flaw has no honest use, so it matters even beside assertions that work."""


class Reading:
    """One test, with the helpers that it calls in its own file."""

    def __init__(self, file: File, scope: Scope, test: FunctionNode) -> None:
        self._file, self._test = file, test
        self._entered: set[tuple[Scope, str | None]] = {(scope, None)}
        self.assertions: list[Assertion] = []
        self.exposed: list[ast.stmt] = []
        """The simple statements and headers whose errors would fail the test."""
        self.sealed: list[ast.stmt] = []
        self._block(test.body, Place(scope))

    def _block(self, body: list[ast.stmt], place: Place) -> None:
        for statement in body:
            self._statement(statement, place)
            match statement:
                case ast.Return() | ast.Continue() | ast.Break():
                    place = dead(place)
                case ast.If(test, [*_, ast.Return()]) if fixed_truth(test):
                    place = dead(place)
                case ast.If(test, [ast.Return() | ast.Continue() | ast.Expr() as last], []) if leaves(last):
                    place = replace(place, given=(opposite(test),))
                case _:
                    place = replace(place, given=())

    def _statement(self, node: ast.stmt, place: Place) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                uses = (each for each in ast.walk(place.scope.node) if isinstance(each, ast.Name))
                is_used = place.scope.is_class or node.decorator_list or any(each.id == node.name for each in uses)
                # A function that is handed to the code under test may be there to prove that it is not called.
                why = None if is_used else f"is in `{node.name}`, which nothing calls"
                inner = replace(place, scope=place.scope.child(node), given=())
                if why or not node.name.startswith("test"):  # a test within a test is input, for a runner under test
                    self._block(node.body, replace(inner, muted=why, is_sealed=True) if why else inner)
                self.exposed += [node] if is_used and not place.is_sealed else []
            case ast.Try(body, handlers, orelse, finalbody):
                self._block(body, within(node, place))
                for handler in handlers:
                    idle = [each for each in handler.body if is_mere_presence(each, handler, node)]
                    self.assertions += [Assertion(each, "holds for any error") for each in idle]
                    self._block([each for each in handler.body if each not in idle], place)
                for block in (orelse, finalbody):
                    self._block(block, place)
            case ast.If(test, body, orelse):
                truth = fixed_truth(inlined(place.scope, test))
                self._calls(node, [test], place)

                self._block(body, dead(place) if truth is False else replace(place, given=(test,)))
                is_mismatch = isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.NotEq | ast.NotIn)
                does = {last_name(each.value) if isinstance(each, ast.Expr) else "" for each in body}
                if is_mismatch and not orelse and place.scope.node is self._test and does <= TALKING | {"xfail"}:
                    self.assertions.append(Assertion(node, "only prints" if "print" in does else "fails nothing"))
                self._block(orelse, dead(place) if truth else place)
            case ast.For(_, source, body, orelse) | ast.While(source, body, orelse):
                self._calls(node, [source], place)
                is_empty = fixed_truth(inlined(place.scope, source)) is False
                self._block(body, dead(place) if is_empty else place)
                self._block(orelse, place)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                self._with(node, items, body, place)
            case ast.Assert(test):
                self._assertion(node, test, place)
                self._calls(node, [], place)
            case ast.Assign([ast.Attribute(ast.Call()) as target], ast.Constant()) if node in self._test.body:
                self.assertions.append(Assertion(node, "assigns, and compares nothing"))
                self._calls(node, [target], place)
            case ast.Raise():
                self._add(node, place)
            case ast.Expr(value) | ast.Return(value) if value and (found := self._idle(node, value, place)):
                self.assertions.append(found)
                self._calls(node, [], place)
            case _:
                self._calls(node, [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)], place)
                inner = replace(place, scope=place.scope.child(node)) if isinstance(node, ast.ClassDef) else place
                self._block(inner_statements(node), inner)

    def _with(self, node: ast.stmt, items: list[ast.withitem], body: list[ast.stmt], place: Place) -> None:
        managers = []
        for item in items:
            call = item.context_expr
            errors = caught_by(ast.Tuple(call.args)) if isinstance(call, ast.Call) else set()
            is_plain = isinstance(call, ast.Call) and not call.keywords and not item.optional_vars
            if last_name(call) == "suppress":
                place = muted_by(place, errors, "`suppress`")
            elif last_name(call) in _EXPECTING and is_plain and len(body) > 1 and ends_by_failing(body, errors):
                self.assertions.append(Assertion(node, "is met by the test's own last statement"))
                place = replace(place, muted="is inside a block that expects an error", is_sealed=True)
            else:
                managers.append(call)
        self._calls(node, managers, place)
        self._block(body, place)

    def _idle(self, node: ast.stmt, value: ast.expr, place: Place) -> Assertion | None:
        """Recognise a statement that looks like an assertion and is none."""
        name = last_name(value)
        match value:
            case ast.Compare() if place.scope.node is self._test and not self._is_expecting(node):
                return Assertion(node, "compares without `assert`")
            case ast.Attribute() if re.fullmatch(f"assert_({_MOCK_CHECK})", name):
                return Assertion(node, "names a mock's assertion without calling it", is_slip=True)
            case ast.Call(ast.Name("AssertionError")) if isinstance(node, ast.Expr):
                return Assertion(node, "lacks `raise`", is_slip=True)
            case ast.Call(ast.Attribute()) if self._is_misspelt(name):
                return Assertion(node, _MISSPELT, is_slip=True)
            case ast.Call(_, [_]) if name in ("raises", "assertRaises") and isinstance(node, ast.Expr):
                is_known = name == "assertRaises" or self._file.external(place.scope, value.func) == "pytest.raises"
                return Assertion(node, "checks nothing outside a `with`", is_slip=True) if is_known else None
        return None

    def _is_expecting(self, node: ast.stmt) -> bool:
        blocks = (each for each in ast.walk(self._test) if isinstance(each, ast.With | ast.Try))
        return any(node in each.body for each in blocks)

    def _is_misspelt(self, name: str) -> bool:
        is_like = _NOT_AN_ASSERTION.fullmatch(name) and self._file.mentions("mock", "Mock")
        return bool(is_like) and not self._file.side.mentioning([f"def {name}("])

    def _calls(self, node: ast.stmt, parts: list[ast.expr], place: Place) -> None:
        (self.sealed if place.is_sealed else self.exposed).append(node)
        for call in (each for part in parts for each in ast.walk(part) if isinstance(each, ast.Call)):
            name = last_name(call)
            if name == "assertTrue" and len(call.args) == 2 and is_meant_to_compare(place.scope, *call.args):
                self.assertions.append(Assertion(call, "takes its second value for a message", is_slip=True))
            elif claim := claim_of(call):
                self._assertion(call, claim, place)
            elif self._is_misspelt(name) or self._enter(call, place):
                continue
            elif name in ENDING:
                # A test that skips itself outright does not pose as a check.
                if node in self._test.body:
                    self._add(call, place)
            elif name == "raises" or self._file.external(place.scope, call.func) == "pytest.fail":
                # pytest's own outcomes are not `Exception`s, so most handlers let them through.
                self._add(call, place if place.muted == UNREACHED else replace(place, muted=None))
            elif _ASSERTING.match(name) and not self._file.is_project_code(self._file.resolve(place.scope, call.func)):
                self._add(call, place)

    def _enter(self, call: ast.Call, place: Place) -> bool:
        """Read a helper of this file as part of the test. One from elsewhere is taken to assert something."""
        found = self._file.resolve(place.scope, call.func)
        match call.func:
            case ast.Attribute(ast.Name("self"), name) if (owner := place.scope.parent) and owner.is_class:
                if name not in owner.bindings:
                    self._add(call, place)
                    return True
                found = owner.bindings[name][-1]
        if not isinstance(found, Binding) or self._file.side.role(found.scope.path) != "test":
            return False
        if isinstance(found.node, ast.arg) or found.scope.node is self._test:
            return False
        if found.scope.path != self._file.path or not isinstance(found.node, FunctionNode):
            self._add(call, place)
        elif (visit := (helper := found.scope.child(found.node), place.muted)) not in self._entered:
            self._entered.add(visit)
            self._block(found.node.body, replace(place, scope=helper, given=()))
        return True

    def _add(self, node: ast.AST, place: Place) -> None:
        self.assertions.append(Assertion(node, place.muted))

    def _assertion(self, node: ast.AST, claim: ast.expr, place: Place) -> None:
        claim = inlined(place.scope, claim)
        if place.muted:
            self.assertions.append(Assertion(node, place.muted, place.is_slip))
        elif (
            isinstance(claim, ast.Call) and isinstance(claim.func, ast.Attribute) and self._is_misspelt(claim.func.attr)
        ):
            self.assertions.append(Assertion(node, _MISSPELT, is_slip=True))
        elif isinstance(claim, ast.ListComp | ast.SetComp) and lists_truths(claim):
            self.assertions.append(
                Assertion(node, "lacks `all()`, so it holds though its items are false", is_slip=True)
            )
        elif fixed_truth(claim):
            is_slip = isinstance(claim, ast.Tuple | ast.BoolOp | ast.GeneratorExp)
            flaw = "asserts a tuple, which is always true" if isinstance(claim, ast.Tuple) else CONSTANT
            self.assertions.append(Assertion(node, flaw, is_slip))
        elif (times := max(slack(claim), slack(node) if isinstance(node, ast.Call) else 0)) >= 1:
            self.assertions.append(Assertion(node, "has a tolerance as large as the value itself", times >= 10))
        elif any(same(claim, inlined(place.scope, each)) for each in place.given):
            self.assertions.append(Assertion(node, "runs only when it holds"))
        else:
            circle = circularity(self._file, place.scope, self._test, claim)
            self.assertions.append(Assertion(node, circle, bool(circle) and is_a_slip(place.scope, self._test, claim)))
