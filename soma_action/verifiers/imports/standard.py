"""Uses of the standard library."""

import re

from soma_action.system import standard_library
from soma_action.verifiers.imports.members import is_planted, is_probed
from soma_action.verifiers.imports.needs import is_needed_here, minors, needed_on, pythons_for
from soma_action.verifiers.imports.problem import Problem, python_command, spell_pythons, unmeasured
from soma_action.verifiers.imports.side import Side
from soma_action.verifiers.imports.uses import Use

# Programs, freezers and the interactive prompt put their own names in these.
_OPEN = re.compile(r"(builtins|__main__)\..*|sys\.(_.*|frozen|real_prefix|pypy_.*)|.*\.__\w+__")
_SUPPORTED = frozenset(range(9, 16))


def judge_standard(side: Side, use: Use) -> Problem | None:
    parts = use.parts
    modules = len(parts) - len(use.names)
    # An attribute's import statement answers for the module.
    answered = modules + use.imported if use.kind == "attribute" else 0
    pythons = side.admitted(use.path) or _SUPPORTED
    for count in range(1, len(parts) + 1):
        dotted = ".".join(parts[:count])
        having = standard_library.pythons_with(dotted, pythons)
        if count > answered and having != pythons and not _OPEN.fullmatch(dotted):
            line = use.line if count <= modules else use.name_line
            if having is None:
                return _unknown(side, use, dotted, line) if count > 1 else None
            if problem := _missing(side, use, dotted, line, pythons - having):
                return problem
        if not having or not standard_library.is_module(dotted):
            break
        pythons = having
    return None


def _is_provided(side: Side, use: Use, dotted: str) -> bool:
    name = dotted.rpartition(".")[2]
    if "." in dotted:
        return is_probed(side.snapshot, use, name) or is_planted(side.snapshot, name)
    declared = (
        need.name
        for manifest in side.governing(use.path)
        for need in manifest.dependencies
        if need.group != "build-system" and (need.scope != "dev" or not side.is_shipped(use.path))
    )
    return any(name in backport.split("-") or (name, backport) == ("distutils", "setuptools") for backport in declared)


def _missing(side: Side, use: Use, dotted: str, line: int, lacking: frozenset[int]) -> Problem | None:
    admitted = side.admitted(use.path)
    if not admitted and not side.inventory:
        return _unmeasured(use, dotted)
    failing = lacking & minors(needed_on(side, use))
    if not failing or _is_provided(side, use, dotted):
        return None
    module, _, name = dotted.rpartition(".")
    if module and side.inventory and side.inventory.minor in failing and side.inventory.standard_has(module, name):
        return None  # The interpreter outranks the tables.
    everywhere = failing == pythons_for(side, use.path)
    is_run = side.is_shipped(use.path) or side.snapshot.role(use.path) == "test"
    having = standard_library.pythons_with(dotted, standard_library.EVERY) or failing
    if not is_run and not (everywhere and max(having) < min(failing)):
        return None  # A script or a documentation build chooses its own Python.
    is_new = min(failing) < min(having)
    since = f"was added in Python 3.{min(having)}" if is_new else f"was removed in Python 3.{max(having) + 1}"
    promise = "`requires-python` admits" if admitted else "the project runs on"
    limit = "raise `requires-python`" if is_new else "declare a backport"
    return Problem(
        cause=("pythons", dotted),
        level="block" if everywhere and not use.context.catches(use.error) else "revise",
        category="environment_divergence",
        path=use.path,
        line=line,
        extent=failing,
        message=f"`{dotted}` {since}, but {promise} {spell_pythons(failing)}.",
        fix=f"Use something that every supported Python has, branch on `sys.version_info`, or {limit}.",
        proof=python_command(f"python3.{min(failing)}", _statement(dotted)),
    )


def _unknown(side: Side, use: Use, dotted: str, line: int) -> Problem | None:
    """The stubs leave out private and incidental names, so only the interpreter can prove that one is not there."""
    if not side.inventory:
        return _unmeasured(use, dotted) if needed_on(side, use) else None
    module, _, name = dotted.rpartition(".")
    if side.inventory.standard_has(module, name) is not False:
        return None
    if not is_needed_here(side, use) or _is_provided(side, use, dotted):
        return None
    return Problem(
        cause=("lacks", dotted),
        # Private names come and go with the platform, and no table lists them.
        level="revise" if name.startswith("_") and use.context.in_function else "block",
        path=use.path,
        line=line,
        message=f"The standard module `{module}` has no `{name}`.",
        fix=f"Use a name that `{module}` has, or define `{name}` in the project.",
        proof=python_command(side.inventory.python, _statement(dotted)),
    )


def _unmeasured(use: Use, dotted: str) -> Problem:
    return unmeasured(use, dotted, f"Without the project's interpreter there is no telling whether `{dotted}` exists.")


def _statement(dotted: str) -> str:
    module, _, name = dotted.rpartition(".")
    return f"from {module} import {name}" if module else f"import {name}"
