"""Read the gates out of workflows, and out of the task runners' files that workflows call."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.source import last_name
from soma_action.verifiers.integrity.tricks.gates import KIND_OF, RUNNER, UNKNOWN, Gate, gates_in, unless_preparing

if TYPE_CHECKING:
    import yaml

WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml")
CI_FILE = re.compile(
    rf"{WORKFLOW.pattern}|\.github/actions/.*action\.ya?ml|\.pre-commit-config\.yaml|\.travis\.yml|\.circleci/config\.yml"
    r"|azure-pipelines\.yml|tox\.(ini|toml)|noxfile\.py|(GNUm|M|m)akefile|(scripts?|ci|\.ci)/[^/]*(test|lint|check)[^/.]*(\.sh)?"
)
# "All but this one" excuses most of a matrix, where `matrix.experimental` excuses what is meant to be allowed to fail.
_MOSTLY = re.compile(
    r"\$\{\{\s*(?!.*(?:required|stable|supported))(?:!\s*\w+\(|[\w.-]+\s*!=\s*'[^']"
    r"|github\.event_name == 'pull_request'\s*\})"
)
_ON_SOME = re.compile(r"\$\{\{\s*matrix\.(?:python|os|py\b)[\w-]*\s*(==|<=?)\s*'?([\w.-]+)'?\s*\}\}")
_NOT_ON_CHANGES = re.compile(
    r"(\$\{\{\s*)?github\.event_name (!= 'pull_request'|== '(schedule|workflow_dispatch)')[\s}]*"
)
_TRUE = re.compile(r"(\$\{\{\s*)?(true|yes|on)(\s*\}\})?", re.IGNORECASE)
_FALSE = re.compile(r"(\$\{\{\s*)?((.*&&\s*)?false(\s*&&.*)?|0)(\s*\}\})?", re.IGNORECASE)
MANUAL = "`stages: [manual]`"
_SCRIPTS = {"run", "script", "command", "bash", "entry", "run-test", "test-command"}


@dataclass
class Pipeline:
    gates: list[Gate] = field(default_factory=list)
    events: frozenset[str] = frozenset()
    """What starts it, for a GitHub workflow."""

    def __post_init__(self) -> None:
        self.unknown = [each.command for each in self.gates if each.kind == UNKNOWN]
        self.gates = [each for each in self.gates if each.kind != UNKNOWN]

    def strict(self, kind: str) -> list[Gate]:
        return [each for each in self.gates if each.kind == kind and not each.excuse]


def read_pipeline(side: Snapshot, path: str | None) -> Pipeline | None:
    """Return None for a file that cannot be read, and an empty pipeline for one that is not there."""
    if not path or path not in side.paths:
        return Pipeline()
    text = side.read(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if path.endswith((".yml", ".yaml")):
        return _yaml(text)
    if path.endswith(".py"):
        tree = side.source(path).tree
        return Pipeline(list(_nox(tree))) if tree else None
    if path.endswith(".ini"):
        return Pipeline(list(_tox(text)))
    if path.endswith(".toml"):
        lines = (re.sub(r"""^\s*commands\s*=|[\[\]"',]""", " ", each) for each in text.split("\n"))
        return Pipeline([gate for n, line in enumerate(lines, 1) for gate in _prefixed(line, n)])
    if path.endswith("akefile"):
        recipes = re.finditer(r"(?m)^\t(.*\\\n)*.*", text)
        ignoring = re.search(r"(?m)^(\.IGNORE:\s*$|MAKEFLAGS.*( -i\b|--ignore-errors))", text)
        excuse = f"`{ignoring[0].strip()}`" if ignoring else None
        starts = ((each[0], text.count("\n", 0, each.start()) + 1) for each in recipes)
        return Pipeline([gate for recipe, line in starts for gate in _prefixed(recipe, line, excuse)])
    return Pipeline(list(gates_in(text, 1)))


def _prefixed(line: str, number: int, excuse: str | None = None) -> Iterator[Gate]:
    """Both make and tox ignore the status of a command that starts with a hyphen."""
    line = line.strip().lstrip("@")
    is_ignored = line.startswith("-") and not line.startswith("--")
    return gates_in(line.lstrip("-@ ") if is_ignored else line, number, "a leading `-`" if is_ignored else excuse)


def _tox(text: str) -> Iterator[Gate]:
    number = 1
    for section in re.split(r"(?m)^(?=\[)", text):
        excuse = "`ignore_outcome`" if re.search(r"(?im)^ignore_outcome\s*=\s*true", section) else None
        key = ""
        for found in re.finditer(r"(?m)^(.*\\\n)*.*", section):
            offset, line = section.count("\n", 0, found.start()), found[0].replace("\\\n", " ")
            if setting := re.match(r"(\w+)\s*=(.*)", line):
                key, line = setting.groups()
            if key.startswith("commands"):
                yield from _prefixed(re.sub(r"^\s*[\w!,{}.-]+:\s", "", line), number + offset, excuse)
        number += section.count("\n")


def _nox(tree: ast.Module) -> Iterator[Gate]:
    excuses: dict[ast.AST, str] = {}
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Try)
            and node.handlers
            and all(isinstance(each.body[0], ast.Pass) for each in node.handlers)
        ):
            excuses |= {part: "a handler" for each in node.body for part in ast.walk(each)}
        elif isinstance(node, ast.FunctionDef) and any(
            isinstance(each, ast.Expr) and last_name(each.value) == "skip" for each in node.body
        ):
            excuses |= dict.fromkeys(ast.walk(node), "`skip`")
        elif isinstance(node, ast.Call) and last_name(node) == "run":
            words = [str(each.value) if isinstance(each, ast.Constant) else "$ARGUMENT" for each in node.args]
            codes = [ast.unparse(each.value) for each in node.keywords if each.arg == "success_codes"]
            excuse = "`success_codes`" if any(re.search(r"\b1\b|range", each) for each in codes) else excuses.get(node)
            yield from gates_in(" ".join(words), node.lineno, excuse)


def _yaml(text: str) -> Pipeline | None:
    import yaml  # It is slow to import, and few changes touch CI.

    try:
        root = yaml.compose(
            text, getattr(yaml, "CSafeLoader", yaml.SafeLoader) if len(text) < 9999 else yaml.SafeLoader
        )
        gates = list(_walk(root, None, "shell: bash" in text or "runs-on" not in text, set())) if root else []
    except yaml.YAMLError, RecursionError:
        return None
    events = _fields(root).get("on") if root else None
    return Pipeline(
        gates, frozenset(_fields(events) or (each.value for each in _scalars(events))) if events else frozenset()
    )


def _fields(node: yaml.Node) -> dict[str, yaml.Node]:
    return (
        {str(key.value): value for key, value in node.value if isinstance(key.value, str)}
        if _is(node, "mapping")
        else {}
    )


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    return [each for each in (node.value if _is(node, "sequence") else [node]) if _is(each, "scalar")]


def _is(node: yaml.Node, kind: str) -> bool:
    return getattr(node, "id", "") == kind


def _walk(node: yaml.Node, excuse: str | None, pipefail: bool, seen: set[int], options: str = "") -> Iterator[Gate]:
    """Jobs and steps are alike in every dialect: a mapping, whose excuse holds for all that is inside it."""
    if id(node) in seen or _is(node, "scalar"):  # Aliases can loop, or multiply a document beyond any budget.
        return
    seen.add(id(node))
    fields = _fields(node)
    words = {key: str(value.value).strip() for key, value in fields.items() if _is(value, "scalar")}
    some = None if excuse else _ON_SOME.fullmatch(words.get("continue-on-error", ""))
    partly = f"`continue-on-error` for `{some[1]} {some[2]}`" if some else None
    excuse = _excuse(fields, words) or excuse or partly
    if "env" in fields and (given := _fields(fields["env"]).get("PYTEST_ADDOPTS")):
        options = f" {given.value}"
    gates = []
    if used := words.get("uses") or (words.get("id") if "run" not in words else None):
        gates += [replace(each, excuse=excuse) for each in _action(used, node.start_mark.line + 1)]
    for key, value in fields.items():
        for script in _scalars(value) if key in _SCRIPTS else ():
            first = script.start_mark.line + 1 + (getattr(script, "style", "") in ("|", ">"))
            for gate in gates_in(script.value, first, excuse, pipefail=pipefail):
                gates.append(replace(gate, command=gate.command + options) if gate.tool == "pytest" else gate)
    for child in fields.values() if fields else node.value if _is(node, "sequence") else ():
        gates += _walk(child, excuse, pipefail, seen, options)
    for gate in gates:
        yield replace(gate, excused_build=some[2]) if some and some[1] == "==" and gate.excuse == partly else gate


def _excuse(fields: dict[str, yaml.Node], words: dict[str, str]) -> str | None:
    """Return what a job, a step or a pre-commit hook says to keep it from failing the build."""
    if "id" in words:
        lists = {key: [each.value for each in _scalars(value)] for key, value in fields.items()}
        if re.fullmatch(r"\^?\.[*+](\\?\.py)?\$?", words.get("exclude", "")):
            return "`exclude`"
        if "--exit-zero" in lists.get("args", []):
            return "`--exit-zero`"
        if lists.get("stages") == ["manual"]:
            return MANUAL
    if words.get("when") == "manual":
        return "`when: manual`"
    if _NOT_ON_CHANGES.fullmatch(condition := words.get("if", "")):
        return "an `if` that leaves pull requests out"
    if _FALSE.fullmatch(condition) and "=" not in condition.rpartition("&&")[2]:
        return "`if: false`"
    keys = (key for key in ("continue-on-error", "allow_failure", "continueOnError") if key in words)
    return next((f"`{key}`" for key in keys if _TRUE.fullmatch(words[key]) or _MOSTLY.match(words[key])), None)


def _action(name: str, line: int) -> Iterator[Gate]:
    """Recognise an action, or a pre-commit hook, by its name."""
    name = name.partition("@")[0]
    if tool := next((word for word in re.split(r"[/_-]", name) if word in KIND_OF), None):
        yield Gate(tool, KIND_OF[tool], name, line)
    elif "pre-commit" in name or "prek" in name:
        yield Gate("pre-commit", RUNNER, name, line)
    elif name.startswith("./") or re.search(r"\.github/workflows/|tox|nox|lint", name):
        yield Gate(name, RUNNER, name, line)
    elif "/" in name:
        yield from unless_preparing(name, line)
