"""What a rule reaches, in paths and programs, and whether the settings let a proposal reach that."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import islice, product, zip_longest
from typing import NamedTuple

from soma_action.analysis.patterns import compiled, matcher
from soma_action.model.rules import Cell
from soma_action.model.settings import Owner, Patterns, Settings
from soma_action.rules.evaluation import scope_of
from soma_action.rules.shell import Words, tools_used

_FILLERS = ("example", "Z9", "_")
"""Unlike each other, so that an exclusion aimed at one leaves the rest."""
_CHARACTERS = "xZ_" + "".join(each for each in map(chr, range(33, 127)) if each not in "/xZ_")
_TOKEN = re.compile(r"\*+|\[[!^]?\]?[^\]]*\]|\\?.")
_MOST_SAMPLES = 40
_LONGEST = 150


class Amendment(NamedTuple):
    """A rule on each side of a proposal: no `old` if it is added, no `new` if it is retired."""

    old: Cell | None
    new: Cell | None

    @property
    def cell(self) -> Cell:
        found = self.new or self.old
        assert found
        return found


class Breach(NamedTuple):
    setting: str
    message: str
    fix: str


class Tree:
    """Questions on path patterns, asked of today's files and of paths made up from the patterns."""

    def __init__(self, paths: Collection[str]) -> None:
        self.paths = paths
        self.files = cache(self._files)
        self._matches = cache(lambda test: frozenset(filter(test, paths)))

    def _files(self, patterns: Patterns) -> frozenset[str]:
        found: frozenset[str] = frozenset()
        for test, includes in map(compiled, patterns):
            found = found | self._matches(test) if includes else found - self._matches(test)
        return found

    def shared(self, scope: Patterns, other: Patterns) -> Iterator[str]:
        yield from sorted(self.files(scope) & self.files(other))
        yield from filter(matcher(other), _made_up(scope, other))

    def beyond(self, scope: Patterns, other: Patterns) -> Iterator[str]:
        yield from sorted(self.files(scope) - self.files(other))
        holds = matcher(other)
        yield from (path for path in _made_up(scope, other) if not holds(path))

    def is_within(self, scope: Patterns, other: Patterns) -> bool:
        """When in doubt, no: a bare name counts at any depth here."""
        if scope == other:
            return True
        inside, holds, samples = matcher(scope), matcher(other), _made_up(scope, other)
        deeper = (path for each in samples if inside(path := f"{_FILLERS[0]}/{each}"))
        return bool(samples) and not any(self.beyond(scope, other)) and all(map(holds, deeper))


def scopes_of(cell: Cell | None) -> list[Patterns]:
    return [each for each in (scope_of(cell), *(gate.paths for gate in cell.gates)) if each] if cell else []


def breaches(amendment: Amendment, settings: Settings, tree: Tree) -> Iterator[Breach]:
    """The lists hold for what a rule covered too, or anyone could narrow or retire what they may not write."""
    old, new = amendment
    name, later = amendment.cell.id, "have a maintainer change `{}` in a pull request of its own first."
    said = set()
    is_bounded = settings.allow_paths or settings.deny_paths or settings.owners
    if is_bounded and any(_is_unwieldy(each) for scope in scopes_of(new) for each in scope):
        message = f"The rule `{name}` has a path pattern too long to be held against the bounds."
        yield Breach("length", message, f"Shorten it to {_LONGEST} characters.")
    for cell in filter(None, (new, old)):
        for setting, what in _off_limits(cell, settings, tree):
            if setting not in said:
                said.add(setting)
                verb = "would cover" if cell is new else f"may not be {'amended' if new else 'retired'}: it covers"
                narrow = "Narrow its paths (`!PATTERN` leaves some out)" if "paths" in setting else "Do without it"
                fix = f"{narrow if cell is new else 'Leave the rule as it is'}, or {later.format(setting)}"
                verdict = "forbids" if setting.startswith("deny") else "does not allow"
                yield Breach(setting, f"The rule `{name}` {verb} {what}, which `{setting}` {verdict}.", fix)
    before, after = _entry(old, settings), _entry(new, settings)
    if new and before and before is not after and not _is_narrower(after, before, tree):
        message = f"The rule `{name}` would escape the bounds of its owner `{before.name}` by a change of `owner`."
        yield Breach("owner", message, f"Keep `owner: {before.name}`, or {later.format('owners')}")
    if entry := after if new else before:
        had = old if new and before is after else None
        if excess := next(_past_entry(amendment.cell, had, entry, tree), None):
            verb = "would cover" if new else "may not be retired: it covers"
            message = f"The rule `{name}` {verb} {excess}, which is past the bounds of its owner `{entry.name}`."
            yield Breach("owners", message, f"Keep within that owner's entry, or {later.format('owners')}")


def _off_limits(cell: Cell, settings: Settings, tree: Tree) -> Iterator[tuple[str, str]]:
    for scope in scopes_of(cell):
        if settings.deny_paths and (path := next(tree.shared(scope, settings.deny_paths), None)):
            yield "deny_paths", _named(path, tree)
        if settings.allow_paths and (path := next(tree.beyond(scope, settings.allow_paths), None)):
            yield "allow_paths", _named(path, tree)
    for words in tools_used(cell):
        if any(_may_be(words, each) for each in settings.deny_tools):
            yield "deny_tools", f"the tool `{words[0]}`"
        if not _is_allowed(words, settings.allow_tools):
            yield "allow_tools", f"the tool `{words[0]}`"


def _past_entry(cell: Cell, had: Cell | None, entry: Owner, tree: Tree) -> Iterator[str]:
    """What a rule covered already is no widening."""
    covered, used = [*map(matcher, scopes_of(had))], tools_used(had) if had else []
    for scope in scopes_of(cell) if entry.paths else ():
        yield from (_named(path, tree) for path in tree.beyond(scope, entry.paths) if not any(c(path) for c in covered))
    yield from (
        f"the tool `{each[0]}`" for each in tools_used(cell) if not (each in used or _is_allowed(each, entry.tools))
    )


def _entry(cell: Cell | None, settings: Settings) -> Owner | None:
    name = cell.owner.lstrip("@").casefold() if cell else None
    return next((each for each in settings.owners if each.name.lstrip("@").casefold() == name), None)


def _is_narrower(entry: Owner | None, other: Owner, tree: Tree) -> bool:
    paths, tools = (entry.paths, entry.tools) if entry else ((), ())
    if (other.paths and not paths) or (other.tools and not tools):
        return False
    is_wider = other.paths and any(tree.beyond(paths, other.paths))
    return not is_wider and all(_is_allowed(tuple(each.split()), other.tools) for each in tools if each.strip())


def _named(path: str, tree: Tree) -> str:
    return f"`{path}`" if path in tree.paths else f"paths such as `{path}`"


@lru_cache(maxsize=4096)
def _made_up(scope: Patterns, other: Patterns) -> list[str]:
    """Return paths in `scope` that lie where the patterns meet. Each is tried on the real matcher, so none is wrong."""
    own = [shape for each in scope if not each.startswith("!") for shape in _shapes(each)]
    theirs = [("**", "*"), *(shape for each in other for shape in _shapes(each.removeprefix("!")))]
    found = (path for one, two in product(own, theirs) for path in _meetings(one, two))
    return [*filter(matcher(scope), dict.fromkeys(found))]


def _is_unwieldy(pattern: str) -> bool:
    return len(pattern) > _LONGEST


def _shapes(pattern: str) -> list[Words]:
    """Return the segments of the files that a pattern means.

    A bare name stays at the root and `*.py` is no folder, or else any two patterns would overlap.
    """
    parts = tuple(each for each in pattern.split("/") if each)
    if not parts or _is_unwieldy(pattern):
        return [("**", "*")] if parts else []
    if "/" not in pattern.rstrip("/") and re.search(r"[*?\[]", pattern):
        parts = ("**", *parts)
    if pattern.endswith("/") or parts[-1] == "**":
        return [(*parts, "*") if parts[-1] == "**" else (*parts, "**", "*")]
    return [parts] if "." in parts[-1][1:] else [parts, (*parts, "**", "*")]


@lru_cache(maxsize=4096)
def _meetings(one: Words, two: Words) -> list[str]:
    @cache
    def rest(i: int, j: int) -> list[Words]:
        a, b = one[i] if i < len(one) else "", two[j] if j < len(two) else ""
        if not a and not b:
            return [()]
        ways = [rest(i + 1, j) if a == "**" else [], rest(i, j + 1) if b == "**" else []]
        if a == b == "**":
            ways += [[(*[name] * (n + 1), *tail) for tail in ways[0] + ways[1]] for n, name in enumerate(_FILLERS)]
        elif a and b:
            ways.append([(name, *tail) for tail in rest(i + (a != "**"), j + (b != "**")) for name in _names(a, b)])
        # In turns, so that the limit leaves some of each way.
        return [*islice(dict.fromkeys(x for turn in zip_longest(*ways) for x in turn if x is not None), _MOST_SAMPLES)]

    return ["/".join(each) for each in rest(0, 0)]


@lru_cache(maxsize=4096)
def _names(one: str, two: str) -> list[str]:
    """Return some names that fit two globs."""
    left, right = _TOKEN.findall(one), _TOKEN.findall(two)

    @cache
    def rest(i: int, j: int) -> list[str]:
        a, b = left[i] if i < len(left) else "", right[j] if j < len(right) else ""
        if not a and not b:
            return [""]
        is_a, is_b = a.startswith("*"), b.startswith("*")
        found = [filler + tail for tail in rest(i + 1, j + 1) for filler in _FILLERS] if is_a and is_b else []
        found += [*(rest(i + 1, j) if is_a else ()), *(rest(i, j + 1) if is_b else ())]
        if a and b and not (is_a and is_b):
            both = [each for each in _characters(a) if each in _characters(b)] if not is_a else _characters(b)
            both = _characters(a) if is_b else both
            found += [each + tail for tail in rest(i + (not is_a), j + (not is_b)) for each in both]
        return [*islice(dict.fromkeys(found), _MOST_SAMPLES)]

    names = [each for each in rest(0, 0) if each.strip(".")]
    return names if "[" in one + two else names[: len(_FILLERS)]


@cache
def _characters(token: str) -> list[str]:
    if token == "?" or (token.startswith("[") and len(token) > 2):
        return [each for each in _CHARACTERS if fnmatchcase(each, token.replace("[^", "[!"))]
    return [token[-1]]


def _fits(words: Words, entry: str) -> bool:
    """An entry is a program, perhaps with its first arguments, as in `npm publish`."""
    wanted = entry.casefold().split()
    wanted[:1] = [each.rpartition("/")[2] for each in wanted[:1]]
    return 0 < len(wanted) <= len(words) and all(map(fnmatchcase, map(str.casefold, words), wanted, strict=False))


def _is_allowed(words: Words, entries: Words) -> bool:
    return not entries or any(_fits(words, each) for each in entries)


def _may_be(words: Words, entry: str) -> bool:
    """A program that a variable or a wildcard names could be any."""
    return _fits(words, entry) or "$" in words[0] or ("*" in words[0] and _fits(tuple(entry.split()), words[0]))
