"""The modules that a file imports, however it spells them."""

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cache, lru_cache

from soma_action.analysis.scopes import last_name
from soma_action.rules.edits import Edit, Text
from soma_action.rules.languages import LANGUAGES
from soma_action.rules.syntax import nodes_of

Module = tuple[str, ...]

_QUOTED = re.compile(r"""["'`<]([^"'`<>\s]+)["'`>]""")
_LOADS = re.compile(
    r"""(?:require(?:_relative)?|import)\s*\(?\s*["'`]|(?:import|alias|require|use)\s+[A-Z]"""
    r"""|import\b|export\s[^=(]*\bfrom\s*["']"""
)
_KEYWORDS = re.compile(
    r"^(?:(?:pub(?:\(.*?\))?|global|import|using|use|static|extern|crate|qualified|alias|require|function|const)\s+)+"
)
_IMPORT_LINE = re.compile(
    r"""import|^\s*(?:name=)?(?:["']?[\w.]+["']?(?: as \w+)?\s*(?:,\s*|(?=[)#\\]|$)))+(?:[)#\\]|$)"""
)
_SUFFIX = re.compile(r"(?<=\w)\.(?:[cm]?[jt]sx?|py|rb|dart|sol|css)$")


def new_imports(forbidden: tuple[str, ...], edit: Edit, language: str) -> Iterator[tuple[int, str]]:
    """Yield each line that imports one of the modules, or something inside it, which the file did not import before."""
    banned = {name: _segments(name) for name in forbidden}
    if language == "python" and not (_adds_an_import(edit) and any(_may_name(edit, each) for each in banned.values())):
        return
    had: set[Module] | None = None
    found = _imports(edit.after, language)
    for line, module in found if language != "python" else _through_parents(found, edit):
        if name := next((name for name, parts in banned.items() if parts and module[: len(parts)] == parts), None):
            had = {each for _, each in _imports(edit.before, language)} if had is None else had
            if module not in had:
                yield line, name


@lru_cache(maxsize=1024)
def _adds_an_import(edit: Edit) -> bool:
    """Most edits add no line that could be part of one, and then the file need not be parsed."""
    return any(_IMPORT_LINE.search(edit.after.lines[line - 1]) for line in edit.added)


def _may_name(edit: Edit, module: Module) -> bool:
    return all(part in edit.after.words or part in edit.path for part in module)


def _through_parents(found: list[tuple[int, Module]], edit: Edit) -> Iterator[tuple[int, Module]]:
    """A use of `os.path` counts as an import of it if `import os` is new. Uses have negative lines."""
    added = set(edit.added)
    new = {module: line for line, module in found if line in added}
    for line, module in found:
        if line > 0:
            yield line, module
        elif module[:-1] in new:
            yield new[module[:-1]], module


@cache
def _segments(name: str) -> Module:
    name = _SUFFIX.sub("", name.removeprefix("node:")) if "/" in name or ":" in name else name
    return tuple(part for part in re.split(r"::|[./\\]", name) if part and part not in ("*", "**", "self"))


@lru_cache(maxsize=1024)
def _imports(text: Text, language: str) -> list[tuple[int, Module]]:
    if not text.data:
        return []
    if language == "python":
        return list(_python(text))
    found = []
    for node in nodes_of(text, language, LANGUAGES[language].imports):
        code = node.text()
        if re.search("call|export", node.kind()) and not _LOADS.match(code):
            continue
        quoted = _QUOTED.findall(code.partition(" with ")[0])
        names = _relative(quoted[-1], text.path, code) if quoted else _expanded(_KEYWORDS.sub("", code).strip(" ;\n"))
        found += [(node.range().start.line + 1, _segments(name)) for name in names]
    return found


def _relative(name: str, path: str, code: str) -> list[str]:
    """A relative import is known by its path from the root, and from each folder on the way."""
    if not name.startswith(".") and not code.startswith("require_relative"):
        return [name.removeprefix("package:")]
    parts = posixpath.normpath(posixpath.join(posixpath.dirname(path), name)).split("/")
    return ["/" + "/".join(parts[start:]) for start in range(max(len(parts) - 1, 1))]


def _expanded(code: str) -> list[str]:
    """Spell out `a::{b, c::{d}}` and `a.{b, c}`, and drop the names that imports are given."""
    names, stack, word = [], [""], ""
    for token in re.findall(r"[{},]|[^{},]+", code + ","):
        if token == "{":
            stack.append(stack[-1] + word)
        elif token in "},":
            names += [stack[-1] + word] if word else []
            stack = stack[:-1] or [""] if token == "}" else stack
        word = "" if token in "{}," else "".join(re.sub(r"^\s*\w+\s*=(?!>)", "", token).split()[:1])
    return names


def _python(text: Text) -> Iterator[tuple[int, Module]]:
    tree = text.side.source(text.path).tree
    if not tree:
        raise ValueError("it does not parse")
    own = text.side.module_name(text.path).split(".")
    packages = [own if text.path.endswith("__init__.py") else own[:-1], text.path.split("/")[:-1]]
    nodes, bound = list(ast.walk(tree)), {}

    def absolute(level: int, *names: str) -> set[Module]:
        parts = [part for name in names for part in name.split(".") if part and part != "*"]
        return (
            {(*package[: max(len(package) - level + 1, 0)], *parts) for package in packages} if level else {(*parts,)}
        )

    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, parent = (node.level, node.module or "") if isinstance(node, ast.ImportFrom) else (0, "")
            for alias in node.names:
                yield from ((node.lineno, module) for module in sorted(absolute(level, parent, alias.name)))
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                bound[alias.asname or name] = absolute(level, parent, name)
        elif isinstance(node, ast.Call) and last_name(node.func) in ("import_module", "__import__", "importorskip"):
            given = [*node.args[:1], *(each.value for each in node.keywords if each.arg == "name")]
            if given and isinstance(given[0], ast.Constant) and isinstance(said := given[0].value, str):
                yield from ((node.lineno, each) for each in sorted(absolute(len(said) - len(said.lstrip(".")), said)))
    for node in nodes:  # as `os.path` after `import os`
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield from ((-node.lineno, (*module, node.attr)) for module in sorted(bound.get(node.value.id, ())))
