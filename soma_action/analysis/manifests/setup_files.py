"""Read setup.cfg, setup.py and `[tool.setuptools]` into one form: the arguments of `setup()`. Nothing is run."""

import ast
import configparser
from collections import Counter
from typing import Any

from soma_action.analysis.manifests.draft import Draft, extra_scope, with_marker
from soma_action.analysis.manifests.requirements import logical_lines, read_requirements
from soma_action.analysis.manifests.table import Table

UNKNOWN = ...
"""Stands for a value that only running setup.py would give."""
_MAX_STEPS = 20_000
_FINDERS = {"find_packages": False, "find_namespace_packages": True}
_MUTATORS = {"append", "extend", "insert", "update", "add", "remove", "pop", "setdefault"}


def read_setup(draft: Draft, tool: Table) -> Table:
    """Declare what the setup files say, and return the arguments. `**` is a key if there may be more of them."""
    arguments: dict[str, object] = {}
    for name, read in (("setup.cfg", _from_cfg), ("setup.py", _from_script)):
        if draft.has(name) and (found := read(draft, draft.path(name))):
            draft.manifest.is_project = True
            _declare(draft, Table(found), draft.path(name))
            arguments |= found
    arguments |= {key.replace("-", "_"): tool.get(key) for key in tool}
    if "find" in tool.table("packages"):
        arguments["packages"] = {"namespaces": True, **tool.table("packages", "find").data}
    return Table(arguments)


def _declare(draft: Draft, arguments: Table, path: str) -> None:
    manifest = draft.manifest
    manifest.name = manifest.name or arguments.text("name")
    draft.require_python(arguments.text("python_requires"), path)
    if not manifest.states_dependencies:
        _declare_runtime(draft, arguments, path)
    extras = arguments.table("extras_require")
    for key in extras:
        extra, _, marker = key.partition(":")
        texts = [with_marker(text, marker) for text in _lines(extras, key)]
        if extra:
            draft.declare_extra(extra, texts, path)
        else:
            draft.declare(texts, "runtime", None, path)
        for file in extras.table(key).strings("file"):
            read_requirements(draft, draft.path(file), extra_scope(extra), extra)
    if arguments.get("extras_require") is UNKNOWN or any(UNKNOWN in extras.items(key) for key in extras):
        manifest.complete = False
    for key in ("tests_require", "setup_requires"):
        draft.declare(_lines(arguments, key), "dev", key, path)
    groups = arguments.table("entry_points") or Table(_ini(arguments.text("entry_points") or ""))
    for group in groups:
        pairs = [f"{name}={groups.table(group).text(name)}" for name in groups.table(group)]
        for name, _, target in (line.partition("=") for line in pairs or _lines(groups, group)):
            draft.add_entry_point(group, name.strip(), target, path)


def _declare_runtime(draft: Draft, arguments: Table, path: str) -> None:
    files = arguments.table("install_requires").strings("file")
    for file in files:
        read_requirements(draft, draft.path(file), "runtime", None)
    draft.declare(_lines(arguments, "install_requires"), "runtime", None, path)
    if UNKNOWN in arguments.items("install_requires") or ("**" in arguments and "install_requires" not in arguments):
        draft.manifest.complete = False
    else:
        draft.manifest.states_dependencies = "install_requires" in arguments


def _lines(table: Table, key: str) -> list[str]:
    return [line for text in table.strings(key) for _, line in logical_lines(text)]


def _ini(text: str) -> dict[str, dict[str, str]] | None:
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, delimiters=("=", ":"), inline_comment_prefixes=("#",)
    )
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text)
    except configparser.Error:
        return None
    return {section: dict(parser[section]) for section in parser.sections()}


def _from_cfg(draft: Draft, path: str) -> dict[str, object]:
    sections = _ini(draft.text(path))
    if sections is None:
        draft.problem(path, "it is not a valid INI file")
        return {}
    options = {key.lower().replace("-", "_"): value for key, value in sections.get("options", {}).items()}
    found: dict[str, object] = dict(options)
    if name := next((value for key, value in sections.get("metadata", {}).items() if key.lower() == "name"), None):
        found["name"] = name
    for key in options.keys() & {"install_requires", "tests_require", "setup_requires"}:
        found[key] = _cfg_requirements(options[key])
    for key in options.keys() & {"packages", "py_modules"}:
        found[key] = _cfg_list(options[key])
    if options.get("packages", "").strip() in ("find:", "find_namespace:"):
        find = {key: _cfg_list(value) for key, value in sections.get("options.packages.find", {}).items()}
        found["packages"] = {"namespaces": "namespace" in options["packages"], **find}
    if "package_dir" in options:
        pairs = (item.partition("=") for item in _cfg_list(options["package_dir"]))
        found["package_dir"] = {package.strip(): folder.strip() for package, _, folder in pairs}
    if "include_package_data" in options:
        found["include_package_data"] = options["include_package_data"].lower() in ("1", "true", "yes")
    for key, read in (("extras_require", _cfg_requirements), ("package_data", _cfg_list), ("entry_points", str)):
        if section := sections.get(f"options.{key}"):
            found[key] = {name: read(value) for name, value in section.items()}
    return found


def _cfg_list(value: str) -> list[str]:
    return [item.strip() for item in value.replace(",", "\n").split("\n") if item.strip()]


def _cfg_requirements(value: str) -> object:
    if value.strip().startswith("file:"):
        return {"file": _cfg_list(value.strip().removeprefix("file:"))}
    # On one line a semicolon separates requirements, unless a marker follows it.
    return value if "\n" in value or "'" in value or '"' in value else value.split(";")


def _from_script(draft: Draft, path: str) -> dict[str, object]:
    tree = draft.snapshot.source(path).tree
    text = draft.text(path)
    if not tree:
        draft.problem(path, "it is not valid Python")
        return {}
    if "setup" not in text or not ("setuptools" in text or "distutils" in text):
        return {}
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _last_name(node.func) == "setup"]
    if not calls:
        return {}
    found: dict[str, object] = _Literals(tree).keywords(calls[0]) if len(calls) == 1 else {"**": UNKNOWN}
    # Nearly every script that computes the list and names this file reads the list from it.
    names_file = any(isinstance(node, ast.Constant) and node.value == "requirements.txt" for node in ast.walk(tree))
    if found.get("install_requires") is UNKNOWN and names_file and draft.has("requirements.txt"):
        found |= {"install_requires": {"file": "requirements.txt"}}
    return found | {"script": path}


def _last_name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


class _Literals:
    """Evaluates literals, their sums, and names that are assigned once and altered only as in `extras["a"] = ...`."""

    def __init__(self, tree: ast.Module) -> None:
        writes: Counter[str | None] = Counter()
        self._values: dict[str, ast.expr] = {}
        self._items: dict[str, dict[str, ast.expr]] = {}
        for statement in tree.body:
            match statement:
                case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(str(key)))], item):
                    writes[name] -= key not in self._items.setdefault(name, {})
                    self._items[name][key] = item
        for node in ast.walk(tree):
            match node:
                case ast.Assign(targets=[ast.Name(name)], value=value) | ast.AnnAssign(ast.Name(name), value=value):
                    self._values |= {name: value} if value else {}
                case ast.Name(name, ast.Store()):
                    writes[name] += 1
                case ast.Subscript(ctx=ast.Store()):
                    writes[_last_name(node.value)] += 1
                case ast.Attribute(owner, method) if method in _MUTATORS:
                    writes[_last_name(owner.value if isinstance(owner, ast.Subscript) else owner)] += 1
        self._values = {name: value for name, value in self._values.items() if writes[name] == 1}
        self._steps = 0

    def keywords(self, call: ast.Call, depth: int = 0) -> dict[str, object]:
        found: dict[str, object] = {}
        for keyword in call.keywords:
            value = self._value(keyword.value, depth)
            found |= value if keyword.arg is None and isinstance(value, dict) else {keyword.arg or "**": value}
        return found

    def _value(self, node: ast.expr | None, depth: int) -> Any:
        self._steps += 1
        if depth > 20 or self._steps > _MAX_STEPS:
            return UNKNOWN
        depth += 1
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                value, added = self._value(self._values.get(name), depth), self._items.get(name, {})
                if isinstance(value, dict):
                    return value | {key: self._value(item, depth) for key, item in added.items()}
                return value
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name in self._values:
                if key in self._items.get(name, {}):
                    return self._value(self._items[name][key], depth)
                table = self._value(self._values[name], depth)
                return table.get(key, UNKNOWN) if isinstance(table, dict) else UNKNOWN
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return [self._value(item, depth) for item in items]
            case ast.Dict(keys, values):
                names = [self._value(key, depth) for key in keys]
                if all(isinstance(name, str) for name in names):
                    return {name: self._value(value, depth) for name, value in zip(names, values, strict=True)}
            case ast.BinOp(left, ast.Add(), right):
                sides = [self._value(left, depth), self._value(right, depth)]
                if any(isinstance(side, list) for side in sides):
                    return [item for side in sides for item in (side if isinstance(side, list) else [side])]
            case ast.Call(function, []) if _last_name(function) == "dict":
                return self.keywords(node, depth)
            case ast.Call(function, arguments) if (finder := _last_name(function)) in _FINDERS:
                given = zip(("where", "exclude", "include"), arguments, strict=False)
                find = {key: self._value(value, depth) for key, value in given} | self.keywords(node, depth)
                return {"namespaces": _FINDERS[finder], **find}
        return UNKNOWN
