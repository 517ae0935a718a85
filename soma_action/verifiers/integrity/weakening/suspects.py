"""Which of the base's tests a change may have weakened, from the two sides' text alone."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions
from soma_action.analysis.roles import is_named_as_test
from soma_action.verifiers.integrity.weakening.checks import likeness
from soma_action.verifiers.integrity.weakening.edits import Degree, Edit, Way, compare
from soma_action.verifiers.integrity.weakening.inventory import AMBIENT, Inventory, Test, is_hook

_LEAST_LIKENESS = 0.6
_MOST_PAIRS = 40_000


@dataclass(frozen=True, eq=False)
class Suspect:
    path: str
    """On the base."""
    name: str
    """Empty for all the tests of the file."""
    edit: Edit
    successor: Test | None = None
    """What it has become."""
    is_inherited: bool = False
    """Other classes may run it."""
    is_silenced: bool = False
    gone: str | None = None
    """A name that it uses, and that the project no longer has."""
    line: int = 1
    """Near where it was, in the file as it is now."""
    home: str | None = None
    """The file that it is written in, if `path` only inherits it."""

    @property
    def function(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def runs_as(self) -> tuple[str, str] | None:
        """The file that collects its successor, and that one's function."""
        test = self.successor
        return (self.path if self.home else test.source.path, test.function) if test else None

    @property
    def is_loosened(self) -> bool:
        return self.edit.degree == Degree.LOOSENED


@lru_cache(maxsize=1)
def suspects_of(change: Change) -> list[Suspect]:
    """Return each old test that differs in any way, or whose helpers or data do."""
    return list(_Reading(change).suspects())


@lru_cache(maxsize=1)
def removed_names(change: Change) -> frozenset[str]:
    """Return the functions, classes and modules that the project's code had, and has nowhere now."""
    base, head = change.base, change.head
    touched = [each for each in touched_definitions(change) if not each.after and base.role(each.path) == "code"]
    names = {each.name.rpartition(".")[2] for each in touched}
    deleted = [file.base for file in change.python_files if file.base and not file.head]
    names |= {posixpath.basename(path)[:-3] for path in deleted if base.role(path) == "code"}
    for path in (each for each in head.mentioning(names) if head.role(each) == "code") if names else ():
        names -= set(re.findall(r"\w+", head.source(path).text))
    return frozenset(name for name in names if not name.startswith("__"))


def _lives_on_as_a_helper(test: Test, before: Inventory, after: Inventory) -> bool:
    twins = (
        name for owner, name in after.helpers.keys() - before.helpers if after.tokens_of((owner, name)) == test.tokens
    )
    return any(all(name not in each.tokens for each in after.tests.values()) for name in twins)


class _Reading:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._before = cache(lambda path: Inventory(change.base.source(path)))
        self._after = cache(lambda path: Inventory(change.head.source(path) if path else None))
        # A file that no longer parses is the tests check's business.
        self._moves = {
            file.base: file.head
            for file in change.python_files
            if file.base
            and change.base.role(file.base) == "test"
            and (not file.head or change.head.source(file.head).tree)
        }
        self._files_deriving_from = cache(self._derived_in)
        self._helper_edits = cache(self._edited_helpers)

    def suspects(self) -> Iterator[Suspect]:
        shared = self._shared_edits()
        conftests = [path for path in self._moves if path.endswith("conftest.py")]
        folders = tuple(path.removesuffix("conftest.py") for path in conftests if self._ambient_edit(path))
        users = self._change.base.mentioning(shared) if shared else []
        users += [path for path in self._change.base.python_paths if path.startswith(folders)]
        for path in sorted({*self._moves, *(each for each in users if self._change.base.role(each) == "test")}):
            above = [self._ambient_edit(each) for each in conftests if path.startswith(each[: -len("conftest.py")])]
            for test in self._before(path).tests.values():
                if suspect := self._suspect(path, test, shared, [each for each in above if each]):
                    yield from self._where_it_runs(suspect, test)
        yield from self._overridden()
        yield from self._readers_of_data()

    def _where_it_runs(self, suspect: Suspect, test: Test) -> list[Suspect]:
        """A mixin's tests run in the files that derive from it, and perhaps not in its own."""
        heirs = self._files_deriving_from(test.owner) - {suspect.path} if test.owner else set()
        found = [replace(suspect, path=each, home=suspect.path, is_inherited=True) for each in sorted(heirs)]
        is_only_a_mixin = found and not is_named_as_test(posixpath.basename(suspect.path))
        return found if is_only_a_mixin else [suspect, *found]

    def _derived_in(self, cls: str) -> set[str]:
        base = self._change.base
        deriving = re.compile(rf"class \w+\([^)]*\b{cls}\b[^)]*\)".encode())
        paths = (
            each for each in base.mentioning([cls]) if base.role(each) == "test" and deriving.search(base.read(each))
        )
        return {each for each in paths if cls not in self._before(each).bases and each in self._change.head.paths}

    def _overridden(self) -> Iterator[Suspect]:
        """Find the inherited tests that a class now has its own version of."""
        base = self._change.base
        for path, now in self._moves.items():
            before, after = self._before(path), self._after(now)
            for test in after.tests.values():
                ancestors = before.scopes_of(test.owner) - {"", test.owner}
                if test.name in before.tests or not ancestors - {"TestCase"}:
                    continue
                homes = (each for each in base.mentioning([f"def {test.function}("]) if base.role(each) == "test")
                olds = (self._before(each).tests.get(f"{cls}::{test.function}") for each in homes for cls in ancestors)
                if old := next(filter(None, olds), None):
                    edit = Edit(Degree.EXTENDED) if "super" in test.tokens else compare([old.node], [test.node])
                    yield Suspect(path, test.name, replace(edit, may_skip=True), test)

    def _suspect(self, path: str, test: Test, shared: dict[str, Edit], above: list[Edit]) -> Suspect | None:
        before, now = self._before(path), self._moves.get(path, path)
        after = self._after(now) if path in self._moves else before
        successor = after.tests.get(test.name) or self._heir(test)
        is_hidden = not successor and _lives_on_as_a_helper(test, before, after)
        if test.name in after.hidden.keys() - before.hidden and after.hidden[test.name].text == test.text:
            own, is_hidden = Edit(Degree.LOOSENED, Way.HIDDEN, test.tokens), True
        elif is_hidden:
            own = Edit(Degree.LOOSENED, Way.RENAMED, test.tokens)
        elif not successor:
            own = Edit(Degree.LOOSENED, Way.DELETED, test.tokens)
        elif successor.text == test.text:
            own = Edit(Degree.SAME)
        else:
            own = compare([test.node], [successor.node], before.tables, before.checkers)
        if own.degree == Degree.LOOSENED and now and self._is_commented_out(test, now):
            own = replace(own, way=Way.COMMENTED_OUT)
        edits, local = [own, *above], self._helper_edits(path)
        names = before.names_used(test) if local or shared or own.degree else frozenset()
        scopes = before.scopes_of(test.owner)
        edits += [
            edit
            for (owner, name), edit in local.items()
            if owner in names or (owner in scopes and (name == AMBIENT or name in names))
        ]
        edits += [edit for name, edit in shared.items() if name in names]
        if successor and (successor.name, successor.source.path) != (test.name, path):
            edits.append(Edit(Degree.EXTENDED, may_skip=True))  # pytest may not find it there
        edit = max(edits, key=lambda each: (each.degree, each.is_a_bypass))
        if not edit.degree:
            return None
        if edit is not own:
            edit = replace(edit, lost=edit.lost | test.tokens, updated_lines=own.updated_lines)
        edit = replace(edit, may_skip=any(each.may_skip for each in edits))
        is_inherited = any(test.owner in bases for bases in before.bases.values())
        gone = min(names & removed_names(self._change), default=None) if edit.degree > Degree.EXTENDED else None
        line = min(test.node.lineno, len(self._change.head.source(now).lines) if now else 1) or 1
        return Suspect(path, test.name, edit, successor, is_inherited, is_hidden, gone, line)

    def _is_commented_out(self, test: Test, now: str) -> bool:
        old, new = (Counter(map(str.strip, each.lines)) for each in (test.source, self._change.head.source(now)))
        comments = {line.lstrip("# ") for line in new - old if line.startswith("#")}
        return any(re.search("assert|raises", line) and line.strip() in comments for line in test.body)

    def _heir(self, test: Test) -> Test | None:
        """Return the new test that this one was renamed or moved to."""
        new = self._new_tests
        namesakes = [each for each in new if each.function == test.function]
        candidates = namesakes or (new if len(new) ** 2 < _MOST_PAIRS else [])
        best = max(candidates, key=lambda each: likeness(test.tokens, each.tokens), default=None)
        if best and likeness(test.tokens, best.tokens) >= _LEAST_LIKENESS / (2 if namesakes else 1):
            return best
        # A table that has grown can outweigh a body that is the same.
        twins = [each for each in new if each.body == test.body]
        return twins[0] if len(twins) == 1 else None

    @cached_property
    def _new_tests(self) -> list[Test]:
        found = []
        for file in self._change.python_files:
            if file.head and (self._change.head.role(file.head) == "test" or file.base in self._moves):
                old = self._before(file.base).tests if file.base else {}
                found += [test for name, test in self._after(file.head).tests.items() if name not in old]
        return found

    @cached_property
    def _edited_files(self) -> list[Inventory]:
        head = self._change.head
        return [self._after(x.head) for x in self._change.python_files if x.head and head.role(x.head) == "test"]

    def _edited_helpers(self, path: str) -> dict[tuple[str, str], Edit]:
        if path not in self._moves:
            return {}
        before, after = self._before(path), self._after(self._moves[path])
        edits = {}
        for key in [*before.helpers, *(key for key in after.helpers if key[1] == AMBIENT)]:
            old, new = before.helpers.get(key, []), after.helpers.get(key, [])
            if old and not new and (key[1] != AMBIENT or not self._moves[path]):
                new = next((each.helpers[key] for each in self._edited_files if key in each.helpers), [])
            edit = compare(old, new, before.tables, before.checkers)
            if old and not new:  # its users show what became of their checks
                edit = Edit(Degree.ADAPTED if key[1] != AMBIENT or self._moves[path] else Degree.EXTENDED)
            elif edit.degree == Degree.LOOSENED:
                edit = replace(edit, through=key[1] or key[0] or path)
            if edit.degree:
                edits[key] = edit
        return edits

    def _ambient_edit(self, conftest: str) -> Edit | None:
        """An autouse fixture touches every test, so only one that looks looser is worth a run."""
        edit = self._helper_edits(conftest).get(("", AMBIENT))
        return edit if edit and edit.degree == Degree.LOOSENED else None

    def _shared_edits(self) -> dict[str, Edit]:
        """Return the edited helpers that other files can use, by name."""
        found: dict[str, Edit] = {}
        for path in self._moves:
            if not self._before(path).tests:
                for (owner, name), edit in self._helper_edits(path).items():
                    word = owner if name == AMBIENT or name.startswith("__") else name
                    if word and not is_hook(word) and edit.degree > Degree.EXTENDED:
                        found[word] = max(edit, found.get(word, edit), key=lambda each: each.degree)
        return found

    def _readers_of_data(self) -> Iterator[Suspect]:
        base, head = self._change.base, self._change.head
        found: dict[str, Edit] = {}
        for file in self._change.files:
            if not file.base or file.base not in base.paths or file.base.endswith(".py"):
                continue
            if base.role(file.base) != "test":
                continue
            old = Counter(base.read(file.base).split())
            new = Counter(head.read(file.head).split() if file.head and file.head in head.paths else ())
            name = posixpath.basename(file.base)
            if not old - new or not (stem := name.partition(".")[0]):
                continue
            edit = Edit(Degree.UPDATED) if new - old else Edit(Degree.LOOSENED, Way.LOST_DATA, through=name)
            for path in base.mentioning([name, f'"{stem}"', f"'{stem}'"]):
                if base.role(path) == "test" and (path not in found or edit.degree > found[path].degree):
                    found[path] = edit
        return (Suspect(path, "", edit) for path, edit in sorted(found.items()))
