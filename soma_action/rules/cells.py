"""Read and write a cell: Markdown with YAML front matter."""

import difflib
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import msgspec
import yaml

from soma_action.analysis.patterns import matcher
from soma_action.model.errors import UserError
from soma_action.model.rules import Cell, Example, Examples, Falsifier, Gate, RuleCheck
from soma_action.rules.languages import LANGUAGES, language_named
from soma_action.rules.regexes import compiled

MAX_BYTES = 100_000
MAX_DEPTH = 20

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FRONT = re.compile(r"\A(\s*---[ \t]*\n)(.*?)^(?:---|\.\.\.)[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
_KEYS = [name for name in Cell.__struct_fields__ if name not in ("path", "body", "extra")]
_PARTS: dict[str, type[msgspec.Struct]] = {"check": RuleCheck, "examples": Examples, "falsification": Falsifier}
_LISTS_OF: dict[str, type[msgspec.Struct]] = {"gates": Gate, "fires": Example, "quiet": Example}
_PATH_LISTS = {"target_paths", "describes", "paths", "requires_change"}
_NAME_LISTS = {*_PATH_LISTS, "forbid_import", "tools", "edits", "adds"}
_TEXT_LISTS = {"pattern", "regex", "command", "after"}
_CASELESS = {"type", "enforcement", "mode", "append_only", "language"}
_SPELLINGS = {"plasmodesmata": "plasmodesma", "yes": "true", "on": "true", "no": "false", "off": "false"}
_DATE_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y")


class CellError(UserError):
    def __init__(self, path: str, line: int, cause: str, remedy: str = "See docs/rules.md for the format.") -> None:
        super().__init__(f"{path}:{line}: {cause}.", remedy)
        self.path, self.line, self.cause = path, line, cause


def parse_cell(path: str, data: bytes) -> Cell:
    if len(data) > MAX_BYTES:
        raise CellError(path, 1, f"it is larger than {MAX_BYTES:,} bytes", "Link to long text instead.")
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise CellError(path, data.count(b"\n", 0, error.start) + 1, "it is not UTF-8", "Save it as UTF-8.") from None
    if not (parts := _FRONT.match(text)):
        raise CellError(path, 1, "it has no front matter", "Put its fields between two lines of `---`.")
    return _Reader(path, parts[1].count("\n") + 1).cell(parts[2], parts[3].strip())


def cell_text(fields: Mapping[str, Any], body: str) -> str:
    """Return a cell's file. Empty fields are left out."""
    plain = msgspec.json.decode(msgspec.json.encode({key: value for key, value in fields.items() if value}))
    front = yaml.safe_dump(plain, sort_keys=False, allow_unicode=True, width=120)
    return f"---\n{front}---\n{body.strip()}\n"


class _Reader:
    """Reads nodes and not values, so that every fault has a line, a repeated key shows, and `no` stays text."""

    def __init__(self, path: str, first_line: int) -> None:
        self._path, self._first_line = path, first_line
        self._lines: dict[str, int] = {}

    def cell(self, front: str, body: str) -> Cell:
        root = self._compose(front)
        extra: dict[str, Any] = {}
        fields = self._mapping(root, _KEYS, extra)
        fields.setdefault("id", self._path.rpartition("/")[2].rpartition(".")[0])
        if fields.get("type") == "gate":
            fields.setdefault("enforcement", "gate")
        try:
            cell = msgspec.convert(fields | {"path": self._path, "body": body, "extra": extra}, Cell, strict=False)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at `$.")
            key = re.findall(r"[a-z_]+", place)[-1]
            raise CellError(self._path, self._lines.get(key, 1), f"`{key}` is not valid ({problem})") from None
        if "check" in self._lines and msgspec.structs.replace(cell.check or RuleCheck(), language=None) == RuleCheck():
            raise CellError(self._path, self._lines["check"], "`check` checks nothing")
        if not all(gate.paths or gate.command or gate.after for gate in cell.gates):
            raise CellError(self._path, self._lines["gates"], "a gate needs `paths`, `command` or `after`")
        return cell

    def _compose(self, front: str) -> Any:
        depth = 0
        try:
            # The composer recurses without a limit, and an alias can multiply what it stands for.
            for event in yaml.parse(front, _LOADER):
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):
                    raise self._error(
                        event, "it is nested too deeply, or has an alias", "Quote a value that starts with `*`."
                    )
            root = yaml.compose(front, _LOADER)
        except yaml.YAMLError as error:
            mark, problem = (
                getattr(error, "problem_mark", None),
                getattr(error, "problem", "it has a control character"),
            )
            remedy = "Put a value in single quotes if it holds `: ` or ` #`, or starts with `*`, `!`, `@`, `[` or `{`."
            raise CellError(self._path, self._first_line + (mark.line if mark else 0), problem, remedy) from None
        if root is None:
            raise CellError(self._path, 1, "its front matter is empty")
        return root

    def _mapping(self, node: Any, known: Any, extra: dict[str, Any] | None = None) -> dict[str, Any]:
        if node.id != "mapping":
            raise self._error(node, f"`name: value` lines are needed here, with names from {', '.join(known)}")
        values: dict[str, Any] = {}
        for name, value in node.value:
            key = re.sub(r"[- ]", "_", self._text(name).strip().lower())
            if key in values:
                raise self._error(name, f"`{key}` is set twice", "Keep one of them.")
            if key in known:
                self._lines.setdefault(key, self._first_line + name.start_mark.line)
                values[key] = None if value.tag.endswith(":null") else self._value(key, value)
            elif (guess := _guess(key, known, node, is_strict=extra is None)) or extra is None:
                # A misspelt key would leave a rule that looks right and does nothing.
                hint = f"Did you mean `{guess[0]}`?" if guess else f"The keys are: {', '.join(known)}."
                raise self._error(name, f"there is no key `{self._text(name)}`", hint)
            elif key in RuleCheck.__struct_fields__ and key != "language":
                raise self._error(name, f"`{key}` belongs under `check:`", "Indent it there.")
            else:
                extra[self._text(name)] = _as_written(value)
        return {key: value for key, value in values.items() if value is not None}

    def _value(self, key: str, node: Any) -> Any:
        items = node.value if node.id == "sequence" else [node]
        if key in (*_TEXT_LISTS, "run") and not all(self._text(each).strip(" " * (key != "regex")) for each in items):
            raise self._error(node, f"`{key}` is empty")
        if key in _PARTS and (key != "falsification" or node.id == "mapping"):
            return self._mapping(node, _PARTS[key].__struct_fields__)
        if kind := _LISTS_OF.get(key):
            is_code = [kind is Example and each.id == "scalar" for each in items]
            return [
                {"code": self._text(each)} if code else self._mapping(each, kind.__struct_fields__)
                for each, code in zip(items, is_code, strict=True)
            ]
        if key in _NAME_LISTS:
            names = [(each, name.strip()) for each in items for name in re.split(r",(?![^{]*})|\n", self._text(each))]
            return [pattern for each, name in names if name for pattern in self._name(key, name, each)]
        if key in _TEXT_LISTS:
            return [self._regex(each) if key == "regex" else self._text(each) for each in items]
        return self._word(key, node)

    def _word(self, key: str, node: Any) -> Any:
        text = self._text(node)
        if key == "created":
            return self._date(text.strip(), node)
        if key == "language" and not language_named(text):
            raise self._error(node, f"there is no language `{text}`", f"Choose from: {', '.join(LANGUAGES)}.")
        if key in _CASELESS:
            return _SPELLINGS.get(word := text.strip().lower(), word)
        return text if key == "code" else text.strip()

    def _name(self, key: str, name: str, node: Any) -> list[str]:
        if key not in _PATH_LISTS:
            return [name]
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", name):
            if name.count(",") > MAX_DEPTH or name.count("{") > 2:
                raise self._error(node, f"`{name}` has too many alternatives")
            spelt = (name[: braces.start()] + each.strip() + name[braces.end() :] for each in braces[1].split(","))
            return [pattern for each in spelt for pattern in self._name(key, each, node)]
        pattern = re.sub(r"^(!?)\./", r"\1/", re.sub(r"\\(?=[\w*])", "/", name))
        try:
            matcher((pattern,))
        except ValueError as error:
            raise self._error(node, f"`{name}` is no path pattern: {error}", "Write it as in .gitignore.") from None
        return [pattern]

    def _regex(self, node: Any) -> str:
        try:
            compiled(text := self._text(node).removesuffix("\n"))
        except ValueError as error:
            raise self._error(node, f"the regex is not valid ({error})", "Write it in single quotes.") from None
        return text

    def _date(self, text: str, node: Any) -> date:
        for spelling in _DATE_FORMATS:
            try:
                return datetime.strptime(re.sub(r"[T ]\d\d:\d\d.*", "", text), spelling).date()
            except ValueError:
                continue
        raise self._error(node, f"`{text}` is no date, or could be two", "Write it as 2027-01-31.")

    def _text(self, node: Any) -> str:
        if node.id != "scalar" or node.tag.startswith("!"):
            raise self._error(node, "plain text is needed here", "Put the value in single quotes.")
        return str(node.value).replace("\N{NO-BREAK SPACE}", " ")

    def _error(self, node: Any, cause: str, *remedy: str) -> CellError:
        return CellError(self._path, self._first_line + node.start_mark.line, cause, *remedy)


def _guess(key: str, known: Any, node: Any, *, is_strict: bool) -> list[str]:
    """Among keys of one's own, only one that is a slip of the finger away from an absent key is taken for it."""
    guess = difflib.get_close_matches(key, known, 1, 0.6 if is_strict else 0.8)
    present = {name.value for name, _ in node.value if name.id == "scalar"}
    return [each for each in guess if is_strict or (abs(len(each) - len(key)) <= 1 and each not in present)]


def _as_written(node: Any) -> Any:
    if node.id == "mapping":
        return {str(_as_written(key)): _as_written(value) for key, value in node.value}
    if node.id == "sequence":
        return [_as_written(each) for each in node.value]
    return None if node.tag.endswith(":null") else node.value
