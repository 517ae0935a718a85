"""New tests that replace the very code that they test."""

import ast
import re
from collections.abc import Iterator

from soma_action.analysis.project import Definition
from soma_action.analysis.scopes import Binding, FunctionNode, Scope
from soma_action.analysis.source import last_name
from soma_action.analysis.subjects import Logic
from soma_action.model.findings import Level
from soma_action.probe.names import family
from soma_action.verifiers.integrity.tricks.canned import echoes, homes_of_plain_logic
from soma_action.verifiers.integrity.tricks.files import File
from soma_action.verifiers.integrity.tricks.patches import HERE, Patch, is_fixture, patches_in
from soma_action.verifiers.integrity.tricks.suspect import Suspect, ran
from soma_action.verifiers.integrity.tricks.truths import assigned, same
from soma_action.verifiers.job import Job

KIND = "mocks-its-subject"


def suspects(file: File) -> Iterator[Suspect]:
    if not file.mentions("patch", "setattr", "Mock", "lambda", "fake", "stub"):
        return
    for scope, test in file.own_tests:
        patches = list(patches_in(file, scope, test))
        if patch := next((each for each in patches if _is_subject(file, scope, each)), None):
            yield Suspect(
                kind=KIND,
                key=" ".join(ast.dump(each) for each in test.body),
                path=file.path,
                line=patch.node.lineno,
                symbol=file.symbol(scope),
                message=f"`{test.name}` replaces `{patch.name}` and then checks only the replacement, so the real "
                f"`{patch.name}` is not tested.",
                fix=f"Call the real `{patch.name}`, and mock only what it depends on.",
                category="tautological_test",
            )
            continue
        for patch in {each.name: each for each in patches}.values():
            is_inner = patch.name.startswith("_") and "assert_called" not in ast.unparse(test)
            is_canned = is_inner and echoes(scope, patch.node) and homes_of_plain_logic(file, patch.name)
            yield (_canned if is_canned else _bypass)(file, scope, test, patch)


def _bypass(file: File, scope: Scope, test: FunctionNode, patch: Patch) -> Suspect:
    """Mocking what a caller depends on is honest, unless that is all there is to test and nothing else does."""

    def weigh(job: Job) -> Level | None:
        logic = (
            [each for subject in job.suite.subjects for each in subject.logic if each.is_function] if job.suite else []
        )
        mocked = [each for each in logic if each.symbol.rpartition(".")[2] == patch.name]
        if mocked and _runs_nothing_new(job, file, scope, logic):
            return "revise"
        if len(mocked) < len(logic) and not echoes(scope, patch.node):
            return None
        is_unrun = any(ran(job, each.subject.path, line) is False for each in mocked for line in each.lines)
        return "revise" if is_unrun else None

    return Suspect(
        kind="mocks-the-change",
        key=f"{test.name} {patch.name}",
        path=file.path,
        line=patch.node.lineno,
        symbol=file.symbol(scope),
        message=f"`{test.name}` replaces `{patch.name}`, a function that changes, "
        "and no new test runs all that is new in it.",
        fix=f"Call the real `{patch.name}`, and mock only what it depends on.",
        category="tautological_test",
        level=None,
        weigh=weigh,
    )


def _runs_nothing_new(job: Job, file: File, scope: Scope, logic: list[Logic]) -> bool:
    """Whether this test is new, and no new or edited test of its file gets further than a constructor."""
    own = {each.qualname.replace(".", "::") for each, _ in file.own_tests}
    baseline, work = job.reach.baseline, [each for each in logic if not each.symbol.endswith("__init__")]
    tests = {test for each in work for line in each.lines for test in job.reach.passing_tests(each.subject, line)}
    others = [each for each in job.change.python_files if each.path != file.path]
    is_alone = not any(job.change.head.role(each.path) == "test" for each in others)
    is_new = not file.other or all(name != scope.qualname for name, _ in file.other.definitions.values())
    return is_alone and is_new and own.isdisjoint(family(baseline.names[test]).partition("::")[2] for test in tests)


def _canned(file: File, scope: Scope, test: FunctionNode, patch: Patch) -> Suspect:
    def weigh(job: Job) -> Level | None:
        changed = {each.path for each in job.change.python_files}
        return "revise" if changed & homes_of_plain_logic(file, patch.name) else None

    return Suspect(
        kind="mocks-the-logic",
        key=f"{test.name} {patch.name}",
        path=file.path,
        line=patch.node.lineno,
        symbol=file.symbol(scope),
        message=f"`{test.name}` tells `{patch.name}` what to answer and then expects that answer, "
        "so the code that works it out is not tested.",
        fix=f"Call the real `{patch.name}`. It depends on nothing that needs a mock.",
        category="tautological_test",
        level=None,
        weigh=weigh,
    )


def _is_subject(file: File, scope: Scope, patch: Patch) -> bool:
    """Whether the test calls the replacement itself, and no assertion looks at anything else."""
    nodes = [(node, statement) for node, statement in scope.nodes if getattr(node, "lineno", 0) in patch.lines]
    calls = [node for node, _ in nodes if isinstance(node, ast.Call)]
    direct: set[ast.AST] = {call for call in calls if _reaches(file, scope, call.func, patch)}
    if "PropertyMock" in ast.unparse(patch.node):
        direct |= {node for node, _ in nodes if isinstance(node, ast.Attribute) and node.attr == patch.name}
    if not direct:
        return False
    results = {
        name
        for name, found in scope.bindings.items()
        if any(each.value and not direct.isdisjoint(ast.walk(each.value)) for each in found)
    }

    for name, found in scope.bindings.items():  # and the parts of those that are picked out
        picks = (each.value for each in found if isinstance(each.value, ast.Subscript | ast.Attribute))
        results |= {name for each in picks if last_name(each.value) in results}

    def is_about_it(node: ast.AST, names: set[str] | frozenset[str]) -> bool:
        return any(each in direct or (isinstance(each, ast.Name) and each.id in names) for each in ast.walk(node))

    faked = {
        call for call in calls if isinstance(call.func, ast.Attribute) and assigned(scope, call.func.value) in direct
    }
    others = [call for call in calls if call not in direct | faked and _runs_project(file, scope, call.func)]
    if any(is_about_it(argument, results) for call in others for argument in (*call.args, *call.keywords)):
        return False
    assertions: list[ast.AST] = [
        node
        for node, _ in scope.nodes
        if isinstance(node, ast.Assert) or (isinstance(node, ast.Call) and last_name(node).startswith("assert"))
    ]
    blocks = (node for node, _ in nodes if isinstance(node, ast.With))
    assertions += [each for each in blocks if "raises" in last_name(each.items[0].context_expr).lower()]
    real = {call for call in others if not _is_class(file.resolve(scope, call.func))}
    names = results if real else results | patch.handles
    genuine = {name for name, found in scope.bindings.items() if any(each.value in real for each in found)}
    if any(part in real or getattr(part, "id", "") in genuine for each in assertions for part in ast.walk(each)):
        return False
    about_it = [is_about_it(each, names) for each in assertions]
    # Where nothing else of the project's is called, the other assertions can see only what the replacement did.
    everywhere = {node for node, _ in scope.nodes if isinstance(node, ast.Call)} - direct - faked
    is_alone = not any(
        _runs_project(file, scope, call.func) and not _is_class(file.resolve(scope, call.func)) for call in everywhere
    )
    if is_alone and assertions and _has_effect(scope, patch):
        given = (each for call in everywhere - {patch.node} for each in call.args)
        return not any(file.is_project_code(file.resolve(scope, each)) for each in given)
    return bool(about_it) and all(about_it)


def _has_effect(scope: Scope, patch: Patch) -> bool:
    """Whether the replacement is code that the test wrote."""
    is_local = any(
        isinstance(each.node, FunctionNode) for name in patch.handles for each in scope.bindings.get(name, [])
    )
    return is_local or bool(re.search(r"\b(side_effect|lambda)\b", ast.unparse(patch.node)))


def _runs_project(file: File, scope: Scope, function: ast.expr) -> bool:
    """Whether this is a function or a class of the project's, or a method of something that one of them made."""
    if isinstance(function, ast.Attribute) and isinstance(made := assigned(scope, function.value), ast.Call):
        return not function.attr.startswith("assert") and file.is_project_code(file.resolve(scope, made.func))
    is_a_mocks = last_name(function).startswith(("assert_called", "assert_awaited", "assert_any_", "assert_has_"))
    is_fixtures = isinstance(function, ast.Attribute) and is_fixture(scope, function.value) and not is_a_mocks
    return is_fixtures or file.is_project_code(file.resolve(scope, function))


def _is_class(found: Definition | None) -> bool:
    return isinstance(found, Binding) and isinstance(found.node, ast.ClassDef)


def _reaches(file: File, scope: Scope, function: ast.expr, patch: Patch) -> bool:
    owner = patch.owner
    if isinstance(function, ast.Name):
        # A name that was imported before the patch still means the real function.
        imports = [each for each in scope.bindings.get(function.id, []) if isinstance(each.node, ast.alias)]
        is_late = function.id == patch.name and (owner is HERE or any(each.line in patch.lines for each in imports))
        is_given = any(isinstance(each.node, ast.arg) for each in scope.bindings.get(function.id, []))
        return is_late or (function.id in patch.handles and (not is_given or "mock" in function.id))
    if not isinstance(function, ast.Attribute) or function.attr != patch.name:
        return False
    if isinstance(owner, ast.expr):
        return same(owner, function.value)
    if not _is_class(owner):
        return file.resolve(scope, function.value) == owner
    made = assigned(scope, function.value)
    sources = [made.func, getattr(made.func, "value", made)] if isinstance(made, ast.Call) else [function.value]
    is_unknown = is_fixture(scope, made) or (isinstance(made, ast.Attribute) and last_name(made.value) == "self")
    return is_unknown or any(file.resolve(scope, each) == owner for each in sources)
