"""Find, from text alone, the few files that are worth parsing. Each answer may hold too much."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from soma_action.analysis.change import Snapshot

_WORD = re.compile(r"\w+")
_FROM_IMPORT = re.compile(r"from[ \t]+([\w.]+)[ \t]*import[ \t]*(\([^)]*\)|(?:.*\\\n)*.*)")
_ALIAS = re.compile(r"(\w+)[ \t]+as[ \t]+(\w+)")
_CLASS = re.compile(r"class[ \t]+(\w+)[ \t]*(?:\[[^\n(]*\])?\(([^:]*)")
_ASSIGNED = re.compile(r"\n(\w+)(?:[ \t]*:[^=\n]*)?[ \t]*=[ \t]*([\w.]+)")
_IMPORTED_AS = re.compile(r" as (\w+)")


class Mentions:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.text = cache(lambda path: snapshot.read(path).decode(errors="replace").replace("\r\n", "\n"))
        self.of = cache(self._of)
        self.matching = cache(self._matching)
        self._imports = cache(self._from_imports)

    def _matching(self, word: str, pattern: str) -> list[str]:
        """Return the files that match a pattern, in which `{}` stands for the word."""
        search = re.compile(pattern.replace("{}", re.escape(word))).search
        return [path for path in self.of(word) if search(self.text(path))]

    def among(self, paths: Iterable[str], words: set[str]) -> list[str]:
        return [path for path in paths if not words.isdisjoint(_WORD.findall(self.text(path)))]

    def users(self, path: str, name: str, *, starring: bool = False) -> dict[str, set[str]]:
        """Return the files that may use a module's global, each with its names for it, through any re-export.

        With `starring`, also those that only take it in by a star import.
        """
        found: dict[str, set[str]] = defaultdict(set)
        holders: dict[str, set[str]] = {name: {stem(path)}}
        waiting = {name}
        while waiting:
            word = waiting.pop()
            for file in [*self.of(word), *self._starring]:
                local, qualified = self._spellings(file, word, holders[word], own=file == path and word == name)
                if qualified or local:
                    found[file] |= local | {word}
                for spelling in local:
                    if stem(file) not in holders.setdefault(spelling, set()):
                        holders[spelling].add(stem(file))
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
        escaped = re.escape(word)
        search = re.compile(rf"{escaped}\b(?<!\w{escaped})".encode()).search  # A literal start makes it fast.
        return dict.fromkeys(path for path in self._snapshot.mentioning([word]) if search(self._snapshot.read(path)))

    def _spellings(self, file: str, word: str, holders: set[str], *, own: bool) -> tuple[set[str], bool]:
        """Return the names that a file binds to `holder.word`, and whether it spells that out."""
        local = {word} if own else set()
        for source, names in self._imports(file):
            if source in holders or not source:
                local |= {alias for name, alias in names if name == word} | {word for name, _ in names if name == "*"}
        text = self.text(file)
        qualifiers = {_word_before(text, match.start()) for match in re.finditer(rf"\.{re.escape(word)}\b", text)}
        qualified = bool(qualifiers & holders) or any(f"{h} as {q}" in text for q in qualifiers for h in holders)
        if local or qualified:
            local |= {alias for alias, value in _ASSIGNED.findall(text) if value.rpartition(".")[2] in {word, *local}}
        return local, qualified

    def _from_imports(self, path: str) -> list[tuple[str, list[tuple[str, str]]]]:
        """Return the last part of each `from` import's module, with its names and what they are bound to."""
        found = []
        for source, names in _FROM_IMPORT.findall(re.sub("#.*", "", self.text(path))):
            plain = [(name, name) for name in re.findall(r"\w+|\*", _ALIAS.sub("", names))]
            found.append((source.rpartition(".")[2], [*_ALIAS.findall(names), *plain]))
        return found

    @cached_property
    def _starring(self) -> list[str]:
        return self._snapshot.mentioning(["import *"])

    @cached_property
    def _subclassing(self) -> dict[str, dict[str, set[str]]]:
        """For each word in a list of bases, the names of the classes that have it, by file."""
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for path in self._snapshot.python_paths:
            for name, bases in _CLASS.findall(self.text(path)):
                for base in _WORD.findall(bases):
                    found[base][path].add(name)
        return found

    @cached_property
    def _derived(self) -> dict[str, set[str]]:
        found = defaultdict(set, {base: set().union(*files.values()) for base, files in self._subclassing.items()})
        for text in map(self.text, self._snapshot.python_paths):
            for match in _IMPORTED_AS.finditer(text):
                found[_word_before(text, match.start())].add(match[1])
            for name, value in _ASSIGNED.findall(text):
                found[value.rpartition(".")[2]].add(name)
        return found


def stem(path: str) -> str:
    """Return the last part of a file's module name."""
    return posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))


def _word_before(text: str, end: int) -> str:
    match = _WORD.match(text[max(end - 100, 0) : end].rstrip()[::-1])
    return match[0][::-1] if match else ""
