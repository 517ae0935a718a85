"""Find, from text alone, the few files that are worth parsing. Each answer may hold too much."""

import ast
import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from soma_action.analysis.layout import Layout
from soma_action.analysis.snapshot import Snapshot

_TEXTS_KEPT = 256
_FEW_WORDS = 60
_LONGEST_CALL = 20_000
_WORD = re.compile(r"\w+")
_IMPORT = re.compile(r"import\b(?<!\wimport)[ \t]*+(\((?:[^)#]|#.*)*+|(?:[^\n;#\\]|\\\n)*+)")
_FROM = re.compile(r"from[ \t]*+(\.*)([\w.]*)(?:[ \t]|\\\n)*\Z")
_IMPORTED = re.compile(r"([\w.]+|\*)(?:[\s\\]+as[\s\\]+(\w+))?")
_BRACKET = re.compile(r"""[()]|#.*|(?s:(\'{3}|"{3}|['"])(?:\\.|.)*?\1)""")
_CLASS = re.compile(r"class[ \t]+(\w+)[ \t]*(?:\[[^\n(]*\])?\(([^:]*)")
_ASSIGNED = re.compile(r"\n(\w+)(?:[ \t]*:[^=\n]*)?[ \t]*=[ \t]*([\w.]+)")
_PASSED_ON = re.compile(r"\s*([\w.]+(:[^=]*)? = |@)[\w.]*")
_IMPORT_LINE = re.compile(
    r"[ \t]*(?:lazy )?(from [\w.]+ import |import |(\w+( as \w+)?, ?)*\w+ as \w+[ \t]*([,)#\n]|$))"
)
_IMPORTED_AS = re.compile(r" as (\w+)")


class Imported(NamedTuple):
    """`from module import name as alias`, or with no name `import module as alias`. The alias may be empty."""

    level: int
    module: str
    name: str
    alias: str


class Mentions:
    def __init__(self, snapshot: Snapshot, layout: Layout) -> None:
        self._layout = layout
        self._snapshot = snapshot
        self.text = lru_cache(_TEXTS_KEPT)(
            lambda path: snapshot.read(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        )
        self.of = cache(self._of)
        self.matching = cache(self._matching)
        self.imports = cache(self._imports)

    def _matching(self, word: str, pattern: str) -> list[str]:
        """Return the files that match a pattern, in which `{}` stands for the word."""
        search = re.compile(pattern.replace("{}", re.escape(word))).search
        return [path for path in self.of(word) if search(self.text(path))]

    def among(self, paths: Iterable[str], words: Set[str]) -> list[str]:
        """Return the files that hold any of some whole words."""
        return [path for path in paths if held(self.text(path), words)]

    def calls(self, path: str, names: Set[str]) -> Iterator[ast.Call | None]:
        """Yield each call of one of the names, and None where one may be called in a way that text does not show."""
        text = self.text(path)
        for found in (found for name in names if name in text for found in _whole(name).finditer(text)):
            before = _line_before(text, found.start())
            if text.startswith("(", found.end()) and not before.endswith(("def ", "class ")):
                yield _call(_arguments(text, found.end()))
                continue
            is_passed_on = _PASSED_ON.fullmatch(before) and not text.startswith(".", found.end())
            if is_passed_on or (text.startswith(("[", " ("), found.end()) and not before.endswith("import ")):
                yield None

    def users(self, path: str, name: str, *, starring: bool = False, named: bool = True) -> dict[str, set[str]]:
        """Return the files that may use a module's global, each with its names for it, through any re-export.

        With `starring`, also those that only take it in by a star import. Without `named`, only a star import
        counts as a re-export.
        """
        found: dict[str, set[str]] = defaultdict(set)
        holders: dict[str, set[str]] = {name: {path}}
        waiting = {name}
        while waiting:
            word = waiting.pop()
            for file in [*self.of(word), *self._starring]:
                local, qualified = self._spellings(
                    file, word, holders[word], own=file == path and word == name, named=named
                )
                if qualified or local:
                    found[file] |= local | {word}
                for spelling in local:
                    if file not in holders.setdefault(spelling, set()):
                        holders[spelling].add(file)
                        waiting.add(spelling)
        return {
            file: names for file, names in found.items() if starring or any(file in self.of(each) for each in names)
        }

    def kin(self, name: str) -> set[str]:
        """Return a class's name with those of its subclasses, aliases and module-level instances."""
        found, waiting = {name}, [name]
        while waiting:
            new = self._derived.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def subclass_files(self, name: str) -> list[str]:
        return sorted({path for each in self.kin(name) for path in self._subclassing.get(each, ())})

    def _of(self, word: str) -> dict[str, None]:
        """Return the files that hold a whole word, in order."""
        search = re.compile(_whole_pattern(word).encode()).search
        return dict.fromkeys(path for path in self._snapshot.mentioning([word]) if search(self._snapshot.read(path)))

    def _spellings(self, file: str, word: str, holders: set[str], *, own: bool, named: bool) -> tuple[set[str], bool]:
        """Return the names that a file binds to a word of the holding files, and whether it spells `holder.word`."""
        local = {word} if own else set()
        for each in self.imports(file):
            is_taken = each.name in (word if named else "*", "*")
            if is_taken and (source := self._layout.find(each.module, file, each.level)) and source.path in holders:
                local.add(each.alias or word)
        text = self.text(file)
        qualifiers = {_word_before(text, match.start()) for match in re.finditer(rf"\.{re.escape(word)}\b", text)}
        stems = set(map(stem, holders))
        qualified = bool(qualifiers & stems) or any(f"{each} as {q}" in text for q in qualifiers for each in stems)
        if named and (local or qualified):
            local |= {alias for alias, value in _ASSIGNED.findall(text) if value.rpartition(".")[2] in {word, *local}}
        return local, qualified

    def _imports(self, path: str) -> list[Imported]:
        text, found = self.text(path), []
        for match in _IMPORT.finditer(text):
            source = _FROM.search(text, max(match.start() - 200, 0), match.start())
            for name, alias in _IMPORTED.findall(re.sub("#.*", "", match[1])):
                found.append(
                    Imported(len(source[1]), source[2], name, alias) if source else Imported(0, name, "", alias)
                )
        return found

    @cached_property
    def _starring(self) -> list[str]:
        return self._snapshot.mentioning(["import *"])

    @cached_property
    def _subclassing(self) -> dict[str, dict[str, set[str]]]:
        """For each word in a list of bases, the names of the classes that have it, by file."""
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for path in self._snapshot.python_paths:
            text = self.text(path)
            for match in _CLASS.finditer(text):
                if not _line_before(text, match.start()).strip():
                    for base in _WORD.findall(re.sub(r"#.*|\w+=[\w.]+", "", match[2])):
                        found[base][path].add(match[1])
        return found

    @cached_property
    def _derived(self) -> dict[str, set[str]]:
        found = defaultdict(set, {base: set().union(*files.values()) for base, files in self._subclassing.items()})
        for text in map(self.text, self._snapshot.python_paths):
            for match in _IMPORTED_AS.finditer(text):
                if _IMPORT_LINE.match(text, text.rfind("\n", 0, match.start()) + 1):
                    found[_word_before(text, match.start())].add(match[1])
            for name, value in _ASSIGNED.findall(text):
                found[value.rpartition(".")[2]].add(name)
        return found


def stem(path: str) -> str:
    """Return the last part of a file's module name."""
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))


def held(text: str, words: Set[str]) -> set[str]:
    """Return those of some whole words that a text holds."""
    if len(words) > _FEW_WORDS:
        return {word for word in set(_WORD.findall(text)) if word in words}
    return {word for word in words if word in text and _whole(word).search(text)}


@cache
def _whole(word: str) -> re.Pattern[str]:
    return re.compile(_whole_pattern(word))


def _whole_pattern(word: str) -> str:
    return rf"{re.escape(word)}\b(?<!\w{re.escape(word)})"  # A literal start makes it fast.


def _arguments(text: str, start: int) -> str:
    """Return the text from an opening bracket to the one that closes it."""
    depth = 0
    for found in _BRACKET.finditer(text, start, start + _LONGEST_CALL):
        depth += (found[0] == "(") - (found[0] == ")")
        if not depth:
            return text[start : found.end()]
    return ""


def _call(arguments: str) -> ast.Call | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            node = ast.parse(f"f{arguments}", mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    return node if isinstance(node, ast.Call) else None


def _line_before(text: str, end: int) -> str:
    return text[text.rfind("\n", 0, end) + 1 : end]


def _word_before(text: str, end: int) -> str:
    match = _WORD.match(text[max(end - 100, 0) : end].rstrip()[::-1])
    return match[0][::-1] if match else ""
