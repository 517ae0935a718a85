"""A limit that the plan states must be in the code, and pinned: the mutants that move it by one must be killed."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING

from soma_action.analysis.prose import is_prose
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.subjects import Logic
from soma_action.analysis.units import code_of
from soma_action.analysts.obligations.limits import Limit
from soma_action.model.analysts import THE_CHANGE, Citation
from soma_action.model.evidence import Outcome
from soma_action.model.findings import handle
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import Account, Duty

if TYPE_CHECKING:
    from soma_action.analysis.mutants.generate import Candidate

Span = tuple[tuple[int, int], tuple[int, int]]
"""From one line and column to another."""
_ORDERINGS = ast.Lt | ast.LtE | ast.Gt | ast.GtE
_DISTINCTIVE = 8
_REPEATS = re.compile(r"(?<=[\])\w.])\{(\d*),(\d*)\}")


def check(job: Job, limits: Sequence[Limit], bounds: Sequence[str], account: Account) -> None:
    outcome = job.outcomes.get("mutation")
    if not (limits or bounds) or not job.suite or not isinstance(outcome, Outcome):
        for limit in limits:
            if job.change.python_files and not (job.shard and job.suite):
                account.out_of_reach(Duty("boundary_violation", THE_CHANGE, limit.words), "no mutant was run")
        return
    from soma_action.analysis.mutants.edits import small_diff
    from soma_action.verifiers import mutation

    judged = {each.id: each for each in outcome.mutants}
    candidates = [each for each in mutation.prepare(job) if each.id in judged]
    stated = {words: ("limit", words, _named_bounds(words, candidates)) for words in bounds}
    for limit in limits:
        nearest = _nearest(job, limit, candidates)
        if not nearest and not (nearest := _repeats(job, limit.value)):
            _check_held(job, limit, account)
        stated.pop(limit.words, None)
        stated[f"{limit.value}"] = f"limit of {limit.value:g}", limit.words, nearest
    for noun, words, nearest in stated.values():
        # A function's comparison comes before the constant that it reads, and one finding says enough.
        for logic, edges in sorted(nearest.items(), key=lambda pair: not pair[0].is_function):
            duty = Duty("boundary_violation", logic.symbol, words)
            found = {each: judged[each.id] for each in edges if each.id in judged} or mutation.judge(job, edges)
            if all(each.status != "survived" for each in found.values()):
                # A line's other mutants are left once it has a survivor.
                found |= mutation.judge(job, [each for each in edges if found[each].status == "skipped"])
            if loose := next((each for each in edges if found[each].status in ("survived", "uncovered")), None):
                account.broken(
                    duty,
                    f"The tests do not pin the {noun} in `{logic.symbol}`",
                    "Test the last value that is within the limit, and the first that is not.",
                    (logic.subject.path, loose.line),
                    reproduce=job.command("replay", loose.id) if loose.id in judged else None,
                    detail=small_diff(loose.source, loose.edit),
                )
                break
            if reason := next((each.reason for each in found.values() if each.status == "skipped"), None):
                account.out_of_reach(duty, reason)
            else:
                known = (judged[each.id] for each in edges if each.id in judged)
                killed = (Citation(kind="mutant", name=each.id) for each in known if each.status == "killed")
                account.met(duty, next(killed, None))


def _check_held(job: Job, limit: Limit, account: Account) -> None:
    """A rule's number must be in the changed code or in what that names. With no other bound, their files will do."""
    logics, head = _logics(job), job.change.head
    if not (limit.is_firm and logics):
        return
    number = re.compile(rf"(?<![\w.])(?:{'|'.join(f'{each:.0f}' for each in _guises(limit.value))})(?!\d)")
    rival = next(((logic, at) for logic, _, at in _lines(job) if _has_bound(logic, at)), None)
    # "At most two queries" tells of what follows from the code, and not of a number in it.
    if limit.value < _DISTINCTIVE and not (rival and _REPEATS.search(rival[0].subject.source.lines[rival[1] - 1])):
        return
    functions = [node for each in logics if isinstance(node := each.changed.unit.node, FunctionNode)]
    code = [ast.unparse(part) for node in functions for part in (*node.decorator_list, node.args, *code_of(node))]
    code += [logic.subject.source.lines[at - 1] for logic, _, at in _lines(job) if not logic.is_function]
    names = set(re.findall(r"\b_*[A-Z][A-Z_\d]+\b|\b\w*(?:max|limit)\w*", " ".join(code)))
    paths = {each.path for each in job.change.files if each.head and not each.path.endswith(".py")}
    paths |= {*head.mentioning(names)} if names else set()
    paths |= {each.subject.path for each in logics}
    for path in (each for each in paths if head.role(each) != "test" and not is_prose(head, each)):
        lines = head.read(path).decode(errors="replace").replace("_0", "0").split("\n")
        is_python = path.endswith(".py")
        code += [line for line in lines if not (rival and is_python) or any(name in line for name in names)]
    if not number.search(text := "\n".join(code)) and not re.search(r"\d ?(?:\*\*|<<) ?\d|\b0x", text):
        logic, line = rival or (logics[0], (logics[0].lines or logics[0].headers)[0])
        but = f"Nothing in the changed code holds a limit of {limit.value:g}"
        fix = "Enforce that limit, or correct the description."
        account.broken(Duty("boundary_violation", logic.symbol, limit.words), but, fix, (logic.subject.path, line))


def _guises(value: float) -> set[float]:
    """Return the numbers by which code may hold a limit: its neighbours, and itself in other units."""
    scaled = {
        each for unit in (60, 100, 1000, 1024, 3600, 86400, 10**6, 2**20) for each in (value * unit, value / unit)
    }
    return {int(each) for each in (value - 1, value, value + 1, *(each for each in scaled if each == int(each)))}


def _has_bound(logic: Logic, line: int) -> bool:
    text = logic.subject.source.lines[line - 1]
    return bool(_REPEATS.search(text) or re.search(r" [<>]=? (?:\d\d|[2-9]|_?[A-Z]{3})", text))


def _logics(job: Job) -> list[Logic]:
    return [logic for subject in (job.suite.subjects if job.suite else ()) for logic in subject.logic]


def _lines(job: Job) -> Iterator[tuple[Logic, int, int]]:
    """Yield each new line of a changed statement, after the statement's first."""
    for logic in _logics(job):
        subject, base = logic.subject, job.change.base
        old = base.read(subject.path) if subject.path in base.paths else b""
        for first in logic.lines:
            lines = range(first, subject.last_line(first) + 1)
            yield from ((logic, first, at) for at in lines if subject.source.lines[at - 1].strip().encode() not in old)


def _repeats(job: Job, value: float) -> dict[Logic, list[Candidate]]:
    """Make the mutants that move a limit in a regular expression, such as `{1,64}`, since no operator does."""
    from soma_action.analysis.mutants.edits import Edit
    from soma_action.analysis.mutants.generate import Candidate

    found: dict[Logic, list[Candidate]] = {}
    for logic, first, line in _lines(job):
        text, path = logic.subject.source.lines[line - 1], logic.subject.path
        bounds = [each.span(side) for each in _REPEATS.finditer(text) for side in (1, 2) if each[side] == f"{value:g}"]
        for (start, end), step in product(bounds[:1], (1, -1)):
            edit = Edit(line, line, (f"{text[:start]}{value + step:g}{text[end:]}",))
            mutant = Candidate(handle(path, *edit.lines, length=8), logic, first, line, "number", edit, False)
            found.setdefault(logic, []).append(mutant)
    return found


def _named_bounds(words: str, candidates: list[Candidate]) -> dict[Logic, list[Candidate]]:
    """Return the mutants that move a comparison of two things, both of which the words name."""
    said, found = set(re.findall(r"\w+", f"{words} {words.lower()}")), dict[Logic, list["Candidate"]]()
    for each in (each for each in candidates if each.operator == "operator"):
        for node in ast.walk(each.logic.changed.unit.node):
            match node:
                case ast.Compare(left, [operator], [right]) if isinstance(operator, _ORDERINGS):
                    sides = [{*map(_name, ast.walk(side))} - {None, "self", "len"} for side in (left, right)]
                    if (
                        all(side and side <= said for side in sides)
                        and _span(left)[1] <= _place(each) <= _span(right)[0]
                    ):
                        found.setdefault(each.logic, []).append(each)
    return found


def _nearest(job: Job, limit: Limit, candidates: list[Candidate]) -> dict[Logic, list[Candidate]]:
    """A limit of 255 is also written `< 256`. Small numbers are too common to be taken so."""
    steps = (0, 1, -1) if limit.value >= _DISTINCTIVE and limit.value == int(limit.value) else (0,)
    return next(filter(None, (_boundaries(job, limit.value + step, candidates) for step in steps)), {})


def _boundaries(job: Job, value: float, candidates: list[Candidate]) -> dict[Logic, list[Candidate]]:
    logics = list(dict.fromkeys(each.logic for each in candidates))
    names = {name: number for logic in logics for name, number in _names_for(value, logic.subject.source.tree)}
    compared: set[str] = set()
    spans = {logic: [*_spans(logic, value, set(names), compared)] for logic in logics}
    for name, number in names.items():
        # A test that reads the constant moves with it, and then its comparisons are what there is to pin.
        is_read = any(job.change.head.role(path) == "test" for path in job.change.head.mentioning([name]))
        if not (is_read and (name in compared or name.isupper())):
            for logic in (each for each in logics if number in ast.walk(each.changed.unit.node)):
                spans[logic].append(("number", _span(number)))
    found: dict[Logic, list[Candidate]] = {}
    for each in candidates:
        if any(
            each.operator == operator and start <= _place(each) <= end for operator, (start, end) in spans[each.logic]
        ):
            found.setdefault(each.logic, []).append(each)
    return found


def _names_for(value: float, tree: ast.Module | None) -> Iterator[tuple[str, ast.expr]]:
    """Yield the variables, attributes and parameters that are given the value, each with its literal."""
    for node in ast.walk(tree) if tree else ():
        pairs: list[tuple[ast.AST, ast.expr | None]] = []
        if isinstance(node, ast.Assign | ast.AnnAssign):
            pairs = [(node.targets[0] if isinstance(node, ast.Assign) else node.target, node.value)]
        elif isinstance(node, ast.arguments):
            pairs = [*zip(reversed([*node.posonlyargs, *node.args]), reversed(node.defaults), strict=False)]
            pairs += zip(node.kwonlyargs, node.kw_defaults, strict=True)
        for target, given in pairs:
            if given and (literal := _literal(given, value)) and (name := _name(target)):
                yield name, literal


def _spans(logic: Logic, value: float, names: set[str], compared: set[str]) -> Iterator[tuple[str, Span]]:
    """Yield where an edit of each operator would move the limit. `compared` gains the names that are compared with."""

    def is_limit(node: ast.AST) -> bool:
        return _name(node) in names or (isinstance(node, ast.expr) and _literal(node, value) is not None)

    nodes = list(ast.walk(logic.changed.unit.node))
    # Where the limit also replaces what exceeds it, `>` and `>=` come to the same.
    clamps = {
        part
        for node in nodes
        if isinstance(node, ast.If | ast.IfExp) and any(map(is_limit, _results(node)))
        for part in ast.walk(node.test)
    }
    for node in nodes:
        bounds: list[ast.expr | None] = []
        if isinstance(node, ast.Compare):
            for operator, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
                if isinstance(operator, _ORDERINGS) and (is_limit(left) or is_limit(right)):
                    bounds += [left, right]
                    compared.update(filter(None, map(_name, bounds)))
                    if node not in clamps:
                        yield "operator", (_span(left)[1], _span(right)[0])
        elif isinstance(node, ast.Call) and _name(node.func) in ("min", "max", "range", "islice"):
            bounds += node.args
        elif isinstance(node, ast.Slice):
            bounds += [node.lower, node.upper]
        yield from (("number", _span(found)) for each in bounds if each and (found := _literal(each, value)))


def _results(node: ast.If | ast.IfExp) -> Iterator[ast.AST]:
    parts: list[ast.AST] = [node.body, node.orelse] if isinstance(node, ast.IfExp) else [*node.body, *node.orelse]
    kept = (part for part in parts if isinstance(part, ast.expr | ast.Assign | ast.Return))
    return (
        each for part in kept if not re.search(r"""\bf['"]|\.format\(""", ast.unparse(part)) for each in ast.walk(part)
    )


def _literal(node: ast.expr, value: float) -> ast.expr | None:
    """Return the literal if this is the value, or the value in some unit, as in `5 * 1024`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        is_constant = not any(isinstance(each, ast.Name) and not each.id.isupper() for each in ast.walk(node))
        return (_literal(node.left, value) or _literal(node.right, value)) if is_constant else None
    return node if isinstance(node, ast.Constant) and type(node.value) in (int, float) and node.value == value else None


def _name(node: ast.AST | None) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None)


def _span(node: ast.expr) -> Span:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)


def _place(mutant: Candidate) -> tuple[int, int]:
    """Return where an edit starts, as the syntax tree counts."""
    before = mutant.source.lines[mutant.edit.first - 1]
    pairs = zip(before.encode(), "".join(mutant.edit.lines[:1]).encode(), strict=False)
    return mutant.edit.first, next((column for column, (old, new) in enumerate(pairs) if old != new), 0)
