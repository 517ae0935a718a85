"""Read YAML into a model, as people write it. The settings and the cells' front matter share this."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, ClassVar

import msgspec
from msgspec import Struct, inspect

from soma_action.analysis.patterns import matcher
from soma_action.analysis.spelling import did_you_mean
from soma_action.model.errors import UserError
from soma_action.model.rules import Gate

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 10_000
"""With aliases and braces spelt out."""
MAX_ALTERNATIVES = 20

Node = Any
_CHARACTERS_A_VALUE = 100
_PATHS = {"paths", "target_paths", "allow_paths", "deny_paths", "exclude", "describes", "requires_change"}
_NAME = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_QUOTE_IT = "Put a value in single quotes if it holds `: ` or ` #`, or starts with `*`, `!`, `@`, `[` or `{`."
_REMEDIES = {"\t": "Indent with spaces, not tabs.", "```": "Delete the Markdown fence."}
_OPENING_QUOTE, _CLOSING_QUOTES = re.compile(r"(?:^|\s)[\u2018\u201c\u201e]"), ("\u2019", "\u201c", "\u201d")


class LineError(UserError):
    manual: ClassVar[str] = "docs/settings.md"

    def __init__(self, path: str, line: int, cause: str, remedy: str = "") -> None:
        super().__init__(f"{path}:{line}: {cause}.", remedy or f"See {self.manual} for the format.")
        self.path, self.line, self.cause = path, line, cause


class Reader:
    """Reads nodes and not values, so that every fault has a line, a repeated key shows, and `no` stays text."""

    fault: ClassVar[type[LineError]] = LineError
    takes_aliases: ClassVar[bool] = True

    def __init__(self, path: str, first_line: int = 1) -> None:
        self.path, self._first_line, self._spent = path, first_line, 0

    def compose(self, source: str) -> Node:
        import yaml  # most repositories have no settings, and it is slow to import

        loader, depth = getattr(yaml, "CSafeLoader", yaml.SafeLoader), 0
        source = source.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page, where it indents too
        try:
            for event in yaml.parse(source, loader):  # the composer recurses without a limit
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH:
                    raise self.error(event, f"it is nested too deeply, past {MAX_DEPTH} levels")
                if isinstance(event, yaml.AliasEvent) and not self.takes_aliases:
                    raise self.error(event, "it has an alias", "Quote a value that starts with `*`.")
            return yaml.compose(source, loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            start = "".join(source.split("\n")[line : line + 1]).lstrip(" ")
            remedy = next((said for mark, said in _REMEDIES.items() if start.startswith(mark)), _QUOTE_IT)
            raise self.fault(self.path, self._first_line + line, str(error.problem), remedy) from None
        except yaml.YAMLError, UnicodeEncodeError:
            found = yaml.reader.Reader.NON_PRINTABLE.search(source)
            line = self._first_line + source.count("\n", 0, found.start() if found else 0)
            raise self.fault(self.path, line, "it has a control character", "Delete it.") from None

    def record[R: Struct](self, node: Node, kind: type[R]) -> R:
        record = self.build(node, kind, self.entries(node, types_of(kind)))
        if isinstance(record, Gate) and not (record.paths or record.command or record.after):
            raise self.error(node, "a gate needs `paths`, `command` or `after`")
        return record

    def entries(self, node: Node, known: Collection[str], *, is_open: bool = False) -> dict[str, tuple[Node, Node]]:
        """Return the nodes of each name and value, by the name as the models spell it."""
        if node.id != "mapping":
            raise self.error(node, f"`name: value` lines are needed here, with names from {', '.join(known)}")
        entries: dict[str, tuple[Node, Node]] = {}
        for name, value in node.value:
            key = re.sub(r"[- ]", "_", self.text(name).strip().lower())
            if key in entries:
                raise self.error(name, f"{shown(key)} is set twice", "Keep one of them.")
            if key not in known and not is_open:
                raise self.error(name, f"there is no key {shown(name.value)}", suggestion(key, known))
            entries[key] = name, value
        return entries

    def build[R: Struct](self, node: Node, kind: type[R], entries: Mapping[str, tuple[Node, Node]], **more: Any) -> R:
        types = types_of(kind)
        values = {key: self.value(key, types[key], value) for key, (_, value) in entries.items() if not is_null(value)}
        values = more | {key: value for key, value in values.items() if value != [] and (value != "" or key == "code")}
        try:
            return msgspec.convert(values, kind, strict=False)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$.")
            if not place:
                raise self.error(node, f"{problem.rpartition(' ')[2]} is needed here") from None
            key = place.rstrip("`")
            cause = f"`{key}` is not valid: it takes {_wanted(types[key])}, not {shown(str(values[key]))}"
            raise self.error(entries[key][0] if key in entries else node, cause) from None

    def value(self, key: str, kind: inspect.Type, node: Node) -> Any:
        """Return one field's value. A reader overrides this for the keys that are its own."""
        match kind:
            case inspect.UnionType():
                options = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
                return self.value(key, options[-1 if node.id == "mapping" else 0], node)
            case inspect.StructType():
                return self.record(node, kind.cls)
            case inspect.VarTupleType(item_type=inspect.StructType() as item):
                return [self.value(key, item, each) for each in items_of(node)]
            case inspect.VarTupleType() if key in ("command", "after"):
                return [self._command(key, each) for each in items_of(node)]
            case inspect.VarTupleType(item_type=inspect.LiteralType() as item):
                return [self.choice(key, name, item.values, each) for each, name in self.names(node)]
            case inspect.VarTupleType() if key in _PATHS:
                return [pattern for each, name in self.names(node) for pattern in self._patterns(name, each)]
            case inspect.VarTupleType():
                return [name for _, name in self.names(node)]
        text = self.text(node).strip()
        if text and isinstance(kind, inspect.LiteralType):
            return self.choice(key, text, kind.values, node)
        if text and isinstance(kind, inspect.BoolType):
            return _TRUTHS[self.choice(key, text, _TRUTHS, node)]
        return text

    def choice(self, key: str, text: str, choices: Iterable[Any], node: Node) -> str:
        if (word := re.sub(r"[_ ]", "-", text.lower())) not in choices:
            raise self.error(node, f"`{key}` is not valid: there is no {shown(text)}", suggestion(word, [*choices]))
        return word

    def names(self, node: Node) -> list[tuple[Node, str]]:
        """Return a list's items, each with its node. They may be joined by commas, or stand a line each."""
        texts = [(each, self.literal(each)) for each in items_of(node) if not is_null(each)]
        names = [(each, name.strip()) for each, text in texts for name in _NAME.findall(text) if name.strip()]
        self._spend(node, max(len(names), len(items_of(node))) - len(texts))
        return names

    def text(self, node: Node) -> str:
        if node.id != "scalar" or node.tag.startswith("!") or "\0" in node.value:
            raise self.error(node, "plain text is needed here", _QUOTE_IT)
        self._spend(node, 1 + len(node.value) // _CHARACTERS_A_VALUE)
        return str(node.value)

    def literal(self, node: Node) -> str:
        """Return text that is matched or run. With a word processor's quotes in it, it would never match."""
        if (text := self.text(node)).endswith(_CLOSING_QUOTES) and not node.style and _OPENING_QUOTE.search(text):
            raise self.error(node, f"{shown(text)} has curly quotes", "Use straight ones, or put it in single quotes.")
        return text

    def filled(self, key: str, node: Node) -> str:
        if not (text := self.literal(node)).strip(" " * (key != "regex")):
            raise self.error(node, f"`{key}` is empty")
        return text

    def error(self, node: Node, cause: str, remedy: str = "") -> LineError:
        return self.fault(self.path, self._first_line + node.start_mark.line, cause, remedy)

    def _command(self, key: str, node: Node) -> str:
        from soma_action.rules.shell import wanted_of

        try:
            wanted_of(text := self.filled(key, node).strip())
        except ValueError as error:
            cause = f"`{key}` is not valid: {str(error).rstrip('.')}"
            raise self.error(node, cause, "Give the gate a plain command.") from None
        return text

    def _patterns(self, name: str, node: Node) -> list[str]:
        if braces := next((each for each in re.finditer(r"\{[^{}]*\}", name) if "," in each[0]), None):
            if name.count(",") > MAX_ALTERNATIVES or name.count("{") > 2:
                raise self.error(node, f"{shown(name)} has too many alternatives", "Write several patterns.")
            spelt = [
                name[: braces.start()] + each.strip() + name[braces.end() :] for each in braces[0][1:-1].split(",")
            ]
            self._spend(node, len(spelt) * (1 + len(name) // _CHARACTERS_A_VALUE))
            return [pattern for each in spelt for pattern in self._patterns(each, node)]
        pattern = re.sub(r"^(!?)\./", r"\1/", re.sub(r"\\(?=[\w*]|$)", "/", name))
        try:
            matcher((pattern,))
        except ValueError as error:
            cause = f"{shown(name)} is no path pattern: {error}"
            raise self.error(node, cause, "Write it as in .gitignore.") from None
        return [pattern]

    def _spend(self, node: Node, values: int) -> None:
        self._spent += values
        if self._spent > MAX_VALUES:
            raise self.error(node, f"it holds more than {MAX_VALUES:,} values", "Use fewer and wider patterns.")


@cache
def types_of(kind: type[Struct]) -> dict[str, inspect.Type]:
    info = inspect.type_info(kind)
    assert isinstance(info, inspect.StructType)
    return {each.name: each.type for each in info.fields}


def items_of(node: Node) -> list[Node]:
    """A lone value counts as a list of one."""
    return [*node.value] if node.id == "sequence" else [node]


def is_null(node: Node) -> bool:
    return bool(node.tag.endswith(":null"))


def shown(text: str) -> str:
    return f"`{text[:80]}{'...' * (len(text) > 80)}`"


def suggestion(word: str, known: Collection[str]) -> str:
    return did_you_mean(word, known, f"Choose from: {', '.join(known)}.")


def _wanted(kind: inspect.Type) -> str:
    kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
    if not isinstance(kind, inspect.IntType | inspect.FloatType):
        return "up to 100 letters, digits, dots and hyphens"
    lowest = f"from {kind.ge:,.0f}" if kind.ge is not None else f"above {kind.gt:,.0f} and up"
    return f"a plain {'whole ' * isinstance(kind, inspect.IntType)}number {lowest} to {kind.le:,.0f}"
