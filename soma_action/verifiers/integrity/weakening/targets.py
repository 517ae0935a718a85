"""Choose the few mutants that weakened tests are likeliest to have stopped killing."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from coverage.exceptions import CoverageException

from soma_action.analysis.logic import ChangedUnit
from soma_action.analysis.mutants.edits import Edit
from soma_action.analysis.mutants.generate import EMPTIED, Candidate, candidates_of
from soma_action.analysis.patterns import matcher
from soma_action.analysis.source import Source
from soma_action.analysis.subjects import Logic, Subject
from soma_action.analysis.units import Statement, Unit, units_of
from soma_action.model.findings import handle
from soma_action.probe.points import LINES_PER_FILE
from soma_action.system.subjects import measured_by
from soma_action.system.suite.records import Record
from soma_action.verifiers.integrity.weakening.checks import tokens_of
from soma_action.verifiers.integrity.weakening.plan import stems
from soma_action.verifiers.integrity.weakening.suspects import Suspect
from soma_action.verifiers.job import Job

_MOST_OF_A_STATEMENT = 3
_SUBTLE = ("operator", "keyword", "number", "name", "operator.unary", "string.method.swap")
_CROWD_OF_A_CONSTANT, _STRANGER = 4, 4
_CONSTANT = re.compile(r"_?[A-Z][A-Z0-9_]{2,}")


@dataclass(frozen=True, eq=False)
class Target:
    """A statement of the project that suspected tests depend on."""

    number: int
    unit: Unit
    statement: Statement
    points: range
    """Of its own lines; or, for a constant, empty."""
    tests: list[int]


def tests_by_point(record: Record) -> dict[int, set[int]]:
    found: dict[int, set[int]] = {}
    for test, result in record.results.items():
        for point in result.points if result.outcome == "passed" else ():
            found.setdefault(point, set()).add(test)
    return found


def tests_at(points: range, by_point: dict[int, set[int]]) -> list[int]:
    return sorted({test for point in points for test in by_point.get(point, ())})


def targets_of(job: Job, paths: list[str], record: Record, owners: dict[int, Suspect]) -> list[Target]:
    """Return the statements that these tests ran, and the constants that those statements or the tests name."""
    by_point = {point: ours for point, tests in tests_by_point(record).items() if (ours := tests & owners.keys())}
    is_excluded = matcher(job.settings.exclude) if job.settings.exclude else lambda _: False
    found = []
    constants = {name.encode() for each in owners.values() for name in each.edit.lost if _CONSTANT.fullmatch(name)}
    imported = {point // LINES_PER_FILE for point in record.import_points} if constants else set()
    naming = {n for n in imported if any(name in job.change.head.read(paths[n]) for name in constants)}
    for number in sorted({point // LINES_PER_FILE for point in by_point} | naming):
        source = job.change.head.source(paths[number])
        if not source.tree or is_excluded(source.path):
            continue
        units, users = units_of(source.path, source.tree), dict[str, set[int]]()
        for test, suspect in owners.items():
            for name in suspect.edit.lost:
                users.setdefault(name, set()).add(test)
        statements = [(unit, each) for unit in units for each in unit.statements]
        for unit, statement in (pair for pair in statements if pair[0].is_function):
            points = _points(number, statement)
            if not statement.is_definition and (tests := tests_at(points, by_point)):
                found.append(Target(number, unit, statement, points, tests))
                for name in tokens_of(*_own_parts(statement)):
                    users.setdefault(name, set()).update(tests)
        for unit, statement in (pair for pair in statements if not pair[0].is_function):
            match statement.node:
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if name in users:
                    found.append(Target(number, unit, statement, range(0), sorted(users[name])))
    return found


def likeliest_first(targets: list[Target], owners: dict[int, Suspect], now: dict[int, set[int]]) -> list[Target]:
    """First what no new test runs, then what few do, which counts for more if the lost checks name it."""
    topics = {each: stems([each.function]) - {"test"} for each in owners.values()}

    def promise(suspect: Suspect, target: Target) -> tuple[object, ...]:
        others = len(tests_at(target.points, now))
        names = target.unit.name.split(".") if target.points else tokens_of(*_own_parts(target.statement))
        is_named = not suspect.edit.lost.isdisjoint(names) or bool(topics[suspect] & stems(names))
        crowd = others if target.points else _CROWD_OF_A_CONSTANT
        return bool(crowd), crowd if is_named else _STRANGER * crowd

    queues: dict[Suspect, list[Target]] = {}
    for target in targets:
        for suspect in dict.fromkeys(owners[test] for test in target.tests):
            queues.setdefault(suspect, []).append(target)
    ranked = [
        ((promise(suspect, target)[0], turn, not suspect.is_loosened), target)
        for suspect, queue in queues.items()
        for turn, target in enumerate(sorted(queue, key=partial(promise, suspect)))
    ]
    return list(dict.fromkeys(target for _, target in sorted(ranked, key=lambda pair: pair[0])))


class Mutants:
    """Makes them on demand, since most targets never get their turn."""

    def __init__(self, job: Job, targets: list[Target]) -> None:
        self._head, self._targets = job.change.head, targets
        self._pragmas, self._is_measured = measured_by(job.change, job.settings)
        self._logic: dict[Statement, Logic] = {}
        self._read: set[int] = set()

    def __iter__(self) -> Iterator[tuple[Target, Candidate]]:
        for target in self._targets:
            if target.number not in self._read:
                self._read_file(target)
            if logic := self._logic.get(target.statement):
                usual = [each for each in candidates_of(logic, smart=True) if each.operator != EMPTIED]
                chosen = [*_subtlest_first(usual)[:_MOST_OF_A_STATEMENT], *islice(_one_sided(logic), 3)]
                yield from ((target, each) for each in chosen)

    def _read_file(self, first: Target) -> None:
        self._read.add(first.number)
        path = first.unit.path
        if not self._is_measured(path):
            return
        module = self._head.module_name(path)
        units = [
            ChangedUnit(each.unit, ".".join(filter(None, [module, each.unit.name])), [each.statement])
            for each in self._targets
            if each.number == first.number
        ]
        try:
            subject = Subject(first.number, self._head.source(path), units, self._pragmas)
        except CoverageException:  # it does not compile, which the tests check reports
            return
        self._logic |= {each.changed.statements[0]: each for each in subject.logic}


def _subtlest_first(mutants: list[Candidate]) -> list[Candidate]:
    """A value turned to None fails nearly any test, so it says little about one check. Kinds take turns."""

    def rank(place: int) -> tuple[bool, int]:
        kind = mutants[place].operator
        return kind not in _SUBTLE, sum(each.operator == kind for each in mutants[:place])

    return [mutants[place] for place in sorted(range(len(mutants)), key=rank)]


def _one_sided(logic: Logic) -> Iterator[Candidate]:
    """mutmut errs in one direction only, so it misses the loss of the check on a boundary's other side."""
    statement, source = logic.changed.statements[0], logic.subject.source
    swaps: list[tuple[ast.expr, str]] = []
    match statement.node:
        case ast.If(test) | ast.Return(ast.Compare() | ast.BoolOp() as test):
            is_boolean = isinstance(statement.node, ast.If) or isinstance(test, ast.Compare)
            swaps += [(test, "False"), (test, "True")] if is_boolean else []
    for node in (each for part in _own_parts(statement) for each in ast.walk(part)):
        for side in (node.left, *node.comparators) if isinstance(node, ast.Compare) else ():
            if isinstance(side, ast.Constant) and type(side.value) is int and 0 < side.value < 1 << 64:
                swaps.append((side, str(side.value - 1)))
    for node, text in swaps if logic.lines else ():
        edit = _swapped(source, node, text)
        mutant_id = handle(source.path, logic.symbol, statement.fingerprint, text, length=8)
        yield Candidate(mutant_id, logic, logic.lines[0], node.lineno, "one-sided", edit, arid=False)


def _swapped(source: Source, node: ast.expr, text: str) -> Edit:
    last = node.end_lineno or node.lineno
    before = source.lines[node.lineno - 1].encode()[: node.col_offset].decode()
    after = source.lines[last - 1].encode()[node.end_col_offset :].decode()
    return Edit(node.lineno, last, (f"{before}{'' if before[-1:] in ' ([' else ' '}{text}{after}",))


def _own_parts(statement: Statement) -> list[ast.AST]:
    blocks = ast.stmt | ast.ExceptHandler | ast.match_case
    return [each for each in ast.iter_child_nodes(statement.node) if not isinstance(each, blocks)]


def _points(number: int, statement: Statement) -> range:
    ends = [getattr(each, "end_lineno", 0) for each in _own_parts(statement)]
    offset = number * LINES_PER_FILE
    return range(offset + statement.line, offset + max([statement.line, *ends]) + 1)
