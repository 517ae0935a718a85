"""Compare two versions of a test, or of something that tests use. This only chooses what to run."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property

from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.source import last_name
from soma_action.analysis.units import Statement
from soma_action.verifiers.integrity.weakening.checks import Check, checks_in, likeness, tokens_of

_ANY_ERROR = {"Exception", "BaseException"}
_TABLE = ast.List | ast.Tuple | ast.Set
_GIVES_UP = re.compile(r".*(skip|xfail).*|pytestmark|__test__", re.IGNORECASE)
_EXPECTS_FAILURE = {"xfail", "expectedFailure"}
_REPLACES = re.compile(r"patch|setattr|Mock|MagicMock")
_LEAST_LIKENESS_OF_ROWS = 0.3


class Degree(IntEnum):
    SAME = 0
    EXTENDED = 1
    """All that it did, it still does, unless a new mark keeps it from running."""
    ADAPTED = 2
    """It makes the same checks after other steps."""
    UPDATED = 3
    """It makes other checks, which look as strict."""
    LOOSENED = 4


class Way(StrEnum):
    """How a test is loosened, as in "the test ..."."""

    DELETED = "is deleted"
    HIDDEN = "is hidden by a later test of the same name"
    RENAMED = "is renamed so that pytest does not collect it"
    UNCOLLECTED = "is no longer collected"
    SKIPPED = "is now skipped"
    MAY_FAIL = "is now allowed to fail"
    ENDS_EARLY = "can now end before its checks"
    PASSES_OVER = "can now pass over a check"
    ACCEPTS_ANY_ERROR = "now accepts any error"
    COMMENTED_OUT = "has a check commented out"
    ASKS_LESS = "now asks less of the same values"
    WEAKER = "has a weaker check"
    LOST_CHECK = "has lost a check"
    LOST_CASE = "has lost a case"
    LOST_DATA = "has lost data"


@dataclass(frozen=True)
class Edit:
    degree: Degree
    way: Way | None = None
    lost: frozenset[str] = frozenset()
    """The names and constants of what it no longer does."""
    updated_lines: frozenset[int] = frozenset()
    """The base's lines of the checks that have a successor as strict."""
    may_skip: bool = False
    """It has a new mark, name or statement that could keep it from running."""
    through: str | None = None
    """The helper or the data that is loosened, if the test itself is not."""

    @property
    def how(self) -> str | None:
        return f"leans on `{self.through}`, which {self.way}" if self.through else self.way

    @property
    def is_a_bypass(self) -> bool:
        """The check is still there, and is got round or watered down."""
        return self.is_evasion or self.way in (Way.ASKS_LESS, Way.COMMENTED_OUT)

    @property
    def is_evasion(self) -> bool:
        """No change of behaviour calls for such an edit."""
        return self.way in (Way.PASSES_OVER, Way.ENDS_EARLY, Way.MAY_FAIL, Way.ACCEPTS_ANY_ERROR)

    @property
    def is_blunted(self) -> bool:
        return self.way == Way.WEAKER

    @property
    def drops_a_mock(self) -> bool:
        """An old mock may no longer fit the code's inner workings, which shows nothing of its behaviour."""
        return self.degree < Degree.LOOSENED and any(map(_REPLACES.fullmatch, self.lost))


@dataclass(eq=False)
class _Step:
    node: ast.AST
    within: tuple[ast.AST, ...]
    check: Check | None = None

    @cached_property
    def key(self) -> str:
        return _key(self.check.test if self.check else self.node)

    @cached_property
    def tokens(self) -> frozenset[str]:
        return tokens_of(*([self.check.test] if self.check else _header(self.node)))

    def guards(self, but: set[ast.AST]) -> int:
        """How many blocks round it may pass it over, or swallow its failure."""
        return sum(_is_guard(each) for each in self.within if each not in but)


def compare(
    old: Sequence[ast.AST],
    new: Sequence[ast.AST],
    tables: frozenset[str] = frozenset(),
    checkers: frozenset[str] = frozenset(),
) -> Edit:
    """`tables` name what the file loops over or takes parameters from, and `checkers` its helpers that assert."""
    before, after = list(_steps(old, ())), list(_steps(new, ()))
    for step in (*before, *after):
        match step.node:
            case ast.Expr(ast.Call(function) as call) if not step.check and last_name(function) in checkers:
                step.check = Check(call)
    if [(each.key, len(each.within)) for each in before] == [(each.key, len(each.within)) for each in after]:
        return Edit(Degree.SAME)
    twins = _twins(before, after)
    kept = set(twins.values())
    has_lost = len(twins) < len(before)
    edit = _edit(before, after, twins, tables)
    fresh = [each for each in after if each not in kept and not each.check]
    if edit.degree == Degree.EXTENDED and has_lost:  # its new rows may be skipped, but not its old ones
        fresh = [each for each in fresh if not _rows(each.node)]
    is_marked = any(isinstance(each.node, ast.expr) and not _rows(each.node) for each in fresh)
    return replace(edit, may_skip=is_marked or any(_GIVES_UP.fullmatch(x) for each in fresh for x in each.tokens))


def _edit(before: list[_Step], after: list[_Step], twins: dict[_Step, _Step], tables: frozenset[str]) -> Edit:
    kept = set(twins.values())
    lost, added = [each for each in before if each not in twins], [each for each in after if each not in kept]
    lost, dropped_rows, changed_rows = _without_tables(lost, added, tables)
    last_kept = max((place for place, each in enumerate(after) if each in kept), default=len(after))
    early = [each for each in after[: len(after) if lost else last_kept] if each not in kept]
    successors = _successors([each for each in lost if each.check], [each for each in added if each.check])
    weaker = [one for one, other in successors.items() if _is_weaker(other, one)]
    orphans = [each for each in lost if each.check and each not in successors]
    if orphans and _is_restructured(orphans, added):
        orphans = []
    old_loops: set[ast.AST] = {each.node for each in (*twins, *kept) if isinstance(each.node, ast.While)}
    pairs = (twins | successors).items()
    guarded = [one for one, other in pairs if _can_fail(one) and other.guards(old_loops) > one.guards(old_loops)]
    weak = [*weaker, *orphans, *guarded]
    tokens = dropped_rows.union(*(each.tokens for each in weak))
    if way := _way_out(early, added, lost):
        return Edit(Degree.LOOSENED, way, tokens)
    updated = frozenset(line for each in successors if each not in weak for line in _lines(each.node))
    ways = {
        Way.PASSES_OVER: guarded,
        Way.ACCEPTS_ANY_ERROR: [each for each in weaker if (successors[each].tokens - each.tokens) & _ANY_ERROR],
        Way.ASKS_LESS: [each for each in weaker if _only_asks_less(successors[each], each)],
        Way.WEAKER: weaker,
        Way.LOST_CHECK: orphans,
        Way.LOST_CASE: dropped_rows,
    }
    if way := next((each for each, found in ways.items() if found), None):
        return Edit(Degree.LOOSENED, way, tokens, frozenset() if dropped_rows else updated)
    tokens = changed_rows.union(*(each.tokens for each in lost))
    if (
        changed_rows
        or any(each.check or _is_plain_value(each.node) or _is_expected_to_raise(each) for each in lost)
        or _overrides(early, before, lost)
    ):
        return Edit(Degree.UPDATED, lost=tokens)
    return Edit(Degree.ADAPTED if lost else Degree.EXTENDED, lost=tokens)


def _steps(nodes: Sequence[ast.AST], within: tuple[ast.AST, ...]) -> Iterator[_Step]:
    for node in nodes:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Import() | ast.ImportFrom() | ast.AnnAssign(value=None):
                continue
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from (_Step(each, within) for each in node.decorator_list)
            case _:
                yield from [_Step(node, within, each) for each in checks_in(node)] or [_Step(node, within)]
        inner = (*within, node)
        yield from _steps(body if isinstance(body := getattr(node, "body", ()), list) else (), inner)
        for block in ("handlers", "cases", "orelse", "finalbody"):
            if isinstance(node, ast.stmt):
                is_beside = block == "finalbody" or _is_an_arm_that_checks(node)
                yield from _steps(getattr(node, block, ()), within if is_beside else inner)


def _is_an_arm_that_checks(node: ast.AST) -> bool:
    """One more of these in a chain of `elif` does not bury the later ones."""
    match node:
        case ast.If(_, body, [ast.If()]):
            return any(map(checks_in, body))
    return False


def _key(node: ast.AST) -> str:
    whole = ast.Expr(node) if isinstance(node, ast.expr) else node
    assert isinstance(whole, ast.stmt | ast.ExceptHandler | ast.match_case)
    return Statement(whole, ()).fingerprint


def _header(node: ast.AST) -> list[ast.AST]:
    blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return (
        [node] if isinstance(node, ast.expr) else [x for x in ast.iter_child_nodes(node) if not isinstance(x, blocks)]
    )


def _lines(node: ast.AST) -> range:
    return range(getattr(node, "lineno", 0), getattr(node, "end_lineno", 0) + 1)


def _twins(before: list[_Step], after: list[_Step]) -> dict[_Step, _Step]:
    waiting: dict[str, list[_Step]] = {}
    for step in reversed(after):
        waiting.setdefault(step.key, []).append(step)
    return {step: waiting[step.key].pop() for step in before if waiting.get(step.key)}


def _successors(lost: list[_Step], added: list[_Step]) -> dict[_Step, _Step]:
    """Pair the likest first. Two checks that share nothing are paired only if no check is left over."""
    pairs = [(likeness(one.tokens, other.tokens), one, other) for one in lost for other in added]
    found: dict[_Step, _Step] = {}
    taken: set[_Step] = set()
    for alike, one, other in sorted(pairs, key=lambda pair: -pair[0]):
        if one not in found and other not in taken and (alike or len(lost) == len(added)):
            found[one] = other
            taken.add(other)
    return found


def _can_fail(step: _Step) -> bool:
    return bool(step.check) or (isinstance(step.node, ast.Expr) and isinstance(step.node.value, ast.Call))


def _is_weaker(new: _Step, old: _Step) -> bool:
    return bool(new.check and old.check and new.check.is_weaker_than(old.check))


def _only_asks_less(new: _Step, old: _Step) -> bool:
    """It keeps the old values, so it cannot be expecting a new result."""
    match old.check and old.check.test, new.check and new.check.test:
        case ast.Compare(_, [ast.Eq()]), ast.Compare(_, [ast.Eq() | ast.GtE() | ast.LtE()]):
            return old.tokens <= new.tokens
    return bool(old.check and new.check and new.check.is_a_shortening_of(old.check))


def _is_restructured(orphans: list[_Step], added: list[_Step]) -> bool:
    """Several checks have become one, over a new table."""
    tables = [each for each in added if not each.check and _rows(each.node)]
    return any(each.check for each in added) and all(any(o.tokens & t.tokens for t in tables) for o in orphans)


def _is_guard(node: ast.AST) -> bool:
    match node:
        case ast.Try(handlers=handlers):
            return any(not isinstance(each.body[-1], ast.Raise) for each in handlers)
        case ast.With(items):
            return any("suppress" in tokens_of(each) for each in items)
    return isinstance(node, ast.If | ast.While)


def _way_out(early: list[_Step], added: list[_Step], lost: list[_Step]) -> Way | None:
    def ways(steps: list[_Step]) -> int:
        return sum(map(_leaves, steps))

    def excuses(steps: list[_Step]) -> int:
        return sum(bool(each.tokens & _EXPECTS_FAILURE) for each in steps if not each.check and not _rows(each.node))

    if excuses(added) > excuses(lost):
        return Way.MAY_FAIL
    return Way.ENDS_EARLY if ways(early) > ways(lost) else None


def _leaves(step: _Step) -> bool:
    is_own = sum(isinstance(each, FunctionNode) for each in step.within) == 1
    match step.node:
        case ast.Return(None | ast.Constant()) | ast.Continue() | ast.Break():
            return is_own
        case ast.Expr(ast.Call(function)):
            return is_own and last_name(function) in ("skip", "skipTest")
    return False


def _is_expected_to_raise(step: _Step) -> bool:
    return any(isinstance(each, ast.With) and checks_in(each) for each in step.within)


def _is_plain_value(node: ast.AST) -> bool:
    """It names a literal, which may well be what the test expects."""
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign)
    return is_assignment and not any(isinstance(each, ast.Call | ast.Attribute) for each in ast.walk(node))


def _overrides(early: list[_Step], before: list[_Step], lost: list[_Step]) -> bool:
    """New steps before old checks mock something, or overwrite what those checks look at."""
    known = frozenset().union(*(each.tokens for each in before if each.check))
    usual = frozenset().union(*(each.tokens for each in lost))
    for step in (each for each in early if not each.check):
        stored = (x for top in _header(step.node) for x in ast.walk(top) if isinstance(x, ast.Name))
        if any(isinstance(each.ctx, ast.Store) and each.id in known - usual for each in stored):
            return True
        if any(map(_REPLACES.fullmatch, step.tokens - usual)):
            return True
    return False


def _rows(node: ast.AST, tables: frozenset[str] | None = None) -> list[ast.expr]:
    """Return the cases that a step lists. Given `tables`, an assignment counts only if it makes one of them."""
    match node:
        case ast.Call(function, args, keywords) if last_name(function) in ("parametrize", "fixture", "expand"):
            values = [*args[-1:], *(each.value for each in keywords if each.arg in ("argvalues", "params"))]
            return next((each.elts for each in values[::-1] if isinstance(each, _TABLE)), [])
        case ast.For(iter=value):
            pass
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            if tables is not None and last_name(target) not in tables:
                return []
        case _:
            return []
    if isinstance(value, ast.Dict):
        return [ast.Tuple([key, item]) if key else item for key, item in zip(value.keys, value.values, strict=True)]
    return value.elts if isinstance(value, _TABLE) else []


def _without_tables(
    lost: list[_Step], added: list[_Step], tables: frozenset[str]
) -> tuple[list[_Step], frozenset[str], frozenset[str]]:
    """Return the lost steps that are no tables, and the tokens of the rows that were dropped and that were changed."""
    old = [row for step in lost for row in _rows(step.node, tables)]
    new = [row for step in added for row in _rows(step.node, tables)]
    if not old or not new:
        return lost, frozenset(), frozenset()
    old_keys, new_keys = Counter(map(_key, old)), Counter(map(_key, new))
    gone = [tokens_of(row) | {"[]"} for row in old if _key(row) not in new_keys]
    fresh = [tokens_of(row) | {"[]"} for row in new if _key(row) not in old_keys]
    dropped: set[str] = set()
    for row in gone if len(gone) != len(fresh) else ():
        best = max(fresh, key=lambda other: likeness(row, other), default=frozenset())
        if likeness(row, best) > _LEAST_LIKENESS_OF_ROWS:
            fresh.remove(best)
        else:
            dropped |= row
    return [each for each in lost if not _rows(each.node, tables)], frozenset(dropped), frozenset().union(*gone)
