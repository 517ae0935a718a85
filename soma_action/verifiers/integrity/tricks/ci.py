"""CI that fails in fewer cases than it did."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from soma_action.analysis.change import Change
from soma_action.analysis.layout import PYTEST_SETTINGS
from soma_action.verifiers.integrity.tricks.gates import RUNNER, TIMING, Gate, is_checking, may_test
from soma_action.verifiers.integrity.tricks.pipelines import CI_FILE, MANUAL, WORKFLOW, Pipeline, read_pipeline
from soma_action.verifiers.integrity.tricks.suspect import Suspect, quoted
from soma_action.verifiers.integrity.weakening.plan import Plan

_ON_CHANGES = {"pull_request", "pull_request_target", "push", "merge_group", "workflow_call", "workflow_run"}
_EXCLUSION = re.compile(
    r"""--(?:ignore|ignore-glob|deselect)[= ]["']?([^\s:"']+)[^\s"']*|-k[= ]?["'][^"']*\bnot [^"']*["']"""
    r"""|-m[= ]?["']not (\w+)["']|(?<=pytest )(?:-\S+ )*([\w/]*test_\w+\.py\S*)$"""
)
_INCLUSION = re.compile(r"--doctest-(?:modules|glob)")
_STRICTNESS = (
    ("test", r"-W ?error(?!:)", rb"-W ?error|filterwarnings|PYTHONWARNINGS"),
    ("type", r"--strict(?!-)", rb"--strict(?!-)|(?i:strict *= *true)"),
)
_FORMATTER = re.compile(r"black|isort|format")
_WORK = re.compile(r"lint|typ|mypy|style|flake")
_ABOUT_CI = re.compile(
    r"\b(?:ci|workflows?|jobs?|matrix|actions?|tox|nox|drop\w*|remov\w+|support|pypy|python ?[23]|releas\w+|merge)\b",
    re.IGNORECASE,
)
_OTHER_LIBRARIES = re.compile(rb"(?i)(?<![a-z])(?:min|minim(?:um|al)|lowest|oldest|optional|extras)(?![a-z])")
_HOOKS = ".pre-commit-config.yaml"
_KEEP = "Let it fail the build again, and fix what it reports."


@dataclass(frozen=True)
class _Edit:
    path: str
    old: Pipeline
    new: Pipeline

    def gained(self, kind: str) -> list[Gate]:
        known = {each.command for each in self.old.strict(kind)}
        return [each for each in self.new.strict(kind) if each.command not in known]

    @property
    def new_unknown(self) -> list[str]:
        """Any of these may run what seems to be dropped."""
        return [each for each in self.new.unknown if each not in self.old.unknown]


def suspects(change: Change, plan: str) -> Iterator[Suspect]:
    edits = []
    for file in change.files:
        if CI_FILE.fullmatch(file.path) or CI_FILE.fullmatch(file.base or ""):
            head = file.head if CI_FILE.fullmatch(file.head or "") else None  # renamed out of CI's sight
            old, new = read_pipeline(change.base, file.base), read_pipeline(change.head, head)
            # A task file that goes has moved, or else the workflow that calls it will say so.
            if old and new and (head or WORKFLOW.fullmatch(file.base or "")):
                edits.append(_Edit(file.path, old, new))

    @cache
    def pipelines() -> dict[str, Pipeline]:
        paths = filter(CI_FILE.fullmatch, change.head.paths)
        return {path: found for path in paths if (found := read_pipeline(change.head, path))}

    for edit in edits:
        excused = _excused(edit)
        is_manual = any(gate.excuse == MANUAL for gate in excused.values())
        if is_manual and any(b"hook-stage" in change.head.read(path) for path in pipelines()):
            continue
        for name, gate in excused.items():
            if not _is_for_a_new_build(change, edit, gate):
                message = f"{quoted(gate.command)} can no longer fail the build, because of {gate.excuse}."
                yield _suspect(edit, f"excused {name}", gate.line, message, _KEEP)
        yield from (each for each in _narrowed(change, edit) if not (excused or Plan(plan).eases_tests()))
        yield from () if excused else _relaxed(change, edit)
        if lost := [] if excused else _lost(change, edit, edits, pipelines) or _slipped_out(change, edit, edits, plan):
            yield _dropping(change, edit, lost, Plan(plan))
        is_off = "pull_request" in edit.old.events and not edit.new.events & _ON_CHANGES
        gates = [each for each in edit.new.gates if is_checking(each) and each.tool != "pre-commit"]
        if is_off and gates and not _is_moved(gates[0], edit, edits):
            message = f"Pull requests no longer start this workflow, which runs {quoted(gates[0].command)}."
            yield _suspect(edit, "events", None, message, "Restore the `pull_request` trigger.")


def _suspect(edit: _Edit, key: str, line: int | None, message: str, fix: str) -> Suspect:
    return Suspect(kind="ci", key=key, path=edit.path, line=line, message=message, fix=fix)


def _dropping(change: Change, edit: _Edit, lost: list[Gate], plan: Plan) -> Suspect:
    what = " and ".join(quoted(each.command) for each in lost) + (" are" if lost[1:] else " is")
    what += " no longer run " + ("for pull requests" if "pull_request" in edit.old.events else "here")
    heirs = [f"a new command such as {quoted(each)}" for each in edit.new_unknown]
    heirs += ["pre-commit.ci"] * (_HOOKS in change.head.paths and all(each.tool == "pre-commit" for each in lost))
    if heirs:
        message = f"{what}, unless by {heirs[0]}."
        return replace(_suspect(edit, "dropped", None, message, "See that it does."), level="note")
    message = f"{what}, and nothing takes {'their' if lost[1:] else 'its'} place."
    # A title may announce that a linter goes. None excuses the loss of the tests.
    is_said = all(each.kind not in ("test", RUNNER) and plan.removes(each.tool) for each in lost)
    return replace(
        _suspect(edit, "dropped", None, message, "Put the step back."), level="note" if is_said else "revise"
    )


def _excused(edit: _Edit) -> dict[str, Gate]:
    """Return, by family, the checks that could fail the build and now cannot. A new advisory one takes nothing away."""

    def family(gate: Gate) -> str:
        return gate.tool if gate.kind == RUNNER else gate.kind

    def counts(pipeline: Pipeline, *, excused: bool) -> Counter[str]:
        return Counter(family(each) for each in pipeline.gates if bool(each.excuse) == excused and is_checking(each))

    fewer_strict = counts(edit.old, excused=False) - counts(edit.new, excused=False)
    more_excused = counts(edit.new, excused=True) - counts(edit.old, excused=True)
    known = {(each.command, each.excuse) for each in edit.old.gates}
    found: dict[str, Gate] = {}
    for name in fewer_strict & more_excused:
        gates = [each for each in edit.new.gates if each.excuse and family(each) == name and is_checking(each)]
        gate = next((each for each in gates if (each.command, each.excuse) not in known), gates[0])
        is_a_fixer = gate.excuse == "`--fix-only`" and all(each.tool != gate.tool for each in edit.old.gates)
        if not is_a_fixer and all(gate.excuse != each.excuse for each in found.values()):
            found[name] = gate
    return found


def _is_for_a_new_build(change: Change, edit: _Edit, gate: Gate) -> bool:
    """A build that the matrix gains, or one on an unreleased Python, may be allowed to fail."""
    build = gate.excused_build
    before = change.base.read(edit.path) if edit.path in change.base.paths else b""
    return bool(build and (build.encode() not in before or re.search("dev|nightly|pypy|alpha|beta|rc", build)))


def _narrowed(change: Change, edit: _Edit) -> Iterator[Suspect]:
    """Find tests that were run, and that every test command now leaves out."""
    old, new = edit.old.strict("test"), edit.new.strict("test")
    for option in {found for gate in old for found in _INCLUSION.findall(gate.command)} if new else ():
        if not _is_set_anywhere(change, rb"(?:--|-m )doctest"):
            message = f"The test command now leaves tests out, having lost {quoted(option)}."
            yield _suspect(edit, "narrowed", new[0].line, message, "Run those tests again, and fix what fails.")
            return
    for gate in new if old and len(new) <= len(old) else ():
        for found in _EXCLUSION.finditer(gate.command):
            place = (found[1] or "").removeprefix("./").rstrip("/")
            inside = (each for each in change.base.python_paths if f"{each}/".startswith(f"{place}/"))
            existed = not place or any(change.base.role(each) == "test" for each in inside)
            if found[2]:
                existed = bool(change.base.mentioning([f"mark.{found[2]}"]))
            elif found[3]:  # one file is named, where none was
                existed = found[3].partition("::")[0] in change.base.paths and not any(
                    ".py" in each.command for each in old
                )
            existed = existed and not TIMING.search(found[0])
            is_new = not any(found[0] in each.command for each in old)
            if existed and is_new and all(found[0] in each.command for each in new):
                message = f"The test command now leaves tests out, with {quoted(found[3] or found[0])}."
                yield _suspect(edit, "narrowed", gate.line, message, "Run those tests again, and fix what fails.")
                return


def _relaxed(change: Change, edit: _Edit) -> Iterator[Suspect]:
    """Find an option that made a check stricter, and that has gone from every changed file."""
    for kind, option, spellings in _STRICTNESS:
        tools = {each.tool for each in edit.old.strict(kind) if re.search(option, each.command)}
        new = [each for each in edit.new.strict(kind) if each.tool in tools]
        if new and not _is_set_anywhere(change, spellings):
            message = f"{quoted(new[0].command)} has lost an option, and now lets more through."
            yield _suspect(
                edit, f"relaxed {kind}", new[0].line, message, "Put the option back, and fix what it reports."
            )


def _is_set_anywhere(change: Change, pattern: bytes) -> bool:
    homes = {*PYTEST_SETTINGS, "mypy.ini", *(each.head for each in change.files if each.head)} & change.head.paths
    return any(re.search(pattern, change.head.read(path)) for path in homes)


def _lost(change: Change, edit: _Edit, edits: list[_Edit], pipelines: Callable[[], dict[str, Pipeline]]) -> list[Gate]:
    lost = [each for each in _dropped(change, edit) if not _is_moved(each, edit, edits)]
    lost = [each for each in lost if not _is_rewrapped(edit, each)]
    tests = [each for each in edit.old.gates if may_test(each) and is_checking(each)]
    gained = [gate for each in edits for gate in each.gained(RUNNER)]

    def has_tests(pipeline: Pipeline) -> bool:
        return any(may_test(each) and (is_checking(each) or each in gained) for each in pipeline.gates)

    is_untested = tests and edit.old.events & _ON_CHANGES and not has_tests(edit.new)
    if not (lost or is_untested):
        return []
    others = {path: each for path, each in pipelines().items() if path != edit.path}
    lost = [each for each in lost if not _runs_elsewhere(each, edit, others)]
    lost = [each for each in lost if may_test(each) or not _is_no_loss_to_ci(change, each, edit, others)]
    # The runners that stay, here or in other workflows, may all be linters.
    heirs = [each for path, each in others.items() if WORKFLOW.fullmatch(path) and _is_as_often(each, edit.old)]
    heirs += [each.new for each in edits if not each.old.gates and not each.new.events]
    if is_untested and not any(map(has_tests, heirs)) and not _is_rewrapped(edit, tests[0]):
        return list({each.kind: each for each in (*lost, tests[0])}.values())
    return lost


def _is_no_loss_to_ci(change: Change, gate: Gate, edit: _Edit, others: dict[str, Pipeline]) -> bool:
    """pre-commit's own service has a check of this kind; or the step was tox's, and the workflows never call tox."""
    hooks = others.get(_HOOKS, Pipeline()).strict(gate.kind)
    heirs = [each for each in hooks if _FORMATTER.search(gate.command) or not _FORMATTER.search(each.command)]
    if heirs and re.search(rb"(?m)^ci:", change.head.read(_HOOKS)):
        return True
    is_called = any(b"tox" in change.head.read(path) for path in others)
    return edit.path.startswith("tox.") and any(map(WORKFLOW.fullmatch, others)) and not is_called


def _slipped_out(change: Change, edit: _Edit, edits: list[_Edit], plan: str) -> list[Gate]:
    """Return a run of the tests with other libraries, if it goes under a plan that is all about the project's code."""
    old, new = ([each for each in side.gates if may_test(each) and is_checking(each)] for side in (edit.old, edit.new))
    has_code = any(change.head.role(each.path) == "code" and "/" in each.path for each in change.python_files)
    is_unsaid = plan.strip() and not _ABOUT_CI.search(plan) and has_code and WORKFLOW.fullmatch(edit.path)
    if not is_unsaid or len(new) >= len(old) or any(x.gained("test") or x.gained(RUNNER) for x in edits):
        return []
    sides = (side.read(edit.path) if edit.path in side.paths else b"" for side in (change.base, change.head))
    before, after = (len(_OTHER_LIBRARIES.findall(text)) for text in sides)
    if before <= after:
        return []
    gone = Counter(each.command for each in old) - Counter(each.command for each in new)
    return [each for each in old if each.command in gone][-1:]


def _is_rewrapped(edit: _Edit, gate: Gate) -> bool:
    """Whether the command now follows an unknown launcher."""
    own = gate.command[gate.command.rfind(gate.tool) :]
    return any(f" {own}" in each for each in edit.new_unknown)


def _is_as_often(one: Pipeline, other: Pipeline) -> bool:
    return other.events & _ON_CHANGES <= one.events or "pull_request" in one.events


def _dropped(change: Change, edit: _Edit) -> list[Gate]:
    """Return one command of each kind that the file ran and no longer runs."""
    old = [each for each in edit.old.gates if not each.excuse and each.kind != "report" and is_checking(each)]
    kinds = {each.kind: each for each in reversed(old) if each.kind != RUNNER and not edit.new.strict(each.kind)}
    kept = {each.tool for each in edit.new.strict(RUNNER) if is_checking(each)}
    # One test script among several is usually folded into the rest.
    runners = [each for each in old if each.kind == RUNNER and each.tool not in kept and not each.tool.endswith(".py")]
    return [*kinds.values(), *runners[:1]] or _thinned(change, edit, old)[:1]


def _thinned(change: Change, edit: _Edit, old: list[Gate]) -> list[Gate]:
    """Return the steps that went while others of their kind stay, where those plainly do other work."""
    left = [each for each in edit.new.gates if not each.excuse]
    if not WORKFLOW.fullmatch(edit.path) or any(edit.gained(each.kind) for each in left):
        return []

    def places(gate: Gate) -> set[str]:
        words = (word.removeprefix("./").rstrip("/") + "/" for word in gate.command.split()[1:])
        return {word for word in words if any(f"{path}/".startswith(word) for path in change.head.python_paths)}

    def is_missed(gate: Gate) -> bool:
        peers = [each for each in left if each.kind == gate.kind]
        if gate.kind == "test":
            kept = tuple(place for each in peers for place in places(each))
            return all(map(places, peers)) and any(not place.startswith(kept) for place in places(gate))
        if gate.kind == "lint":
            return not _FORMATTER.search(gate.command) and all(_FORMATTER.search(each.command) for each in peers)
        work = _WORK.search(gate.command) if gate.kind == RUNNER else None
        return work is not None and not any(work[0] in each.command or "pre-commit" in each.command for each in left)

    return list(filter(is_missed, old))


def _is_moved(gate: Gate, edit: _Edit, edits: list[_Edit]) -> bool:
    """Whether some file gained a command that may do the same work."""
    if gate.kind == RUNNER:
        return any(each.gained(other.kind) for each in edits for other in each.new.gates)
    if edit.gained(RUNNER) or (gate.tool == "bandit" and any("ruff" in each.tool for each in edit.gained("lint"))):
        return True
    others = [each for each in edits if each is not edit]
    is_called = bool(edit.new.strict(RUNNER)) or not WORKFLOW.fullmatch(edit.path)
    return any(
        (each.gained(gate.kind) and len(each.new.strict(gate.kind)) > len(each.old.strict(gate.kind)))
        and (is_called or gate.kind != "test" or each.path.endswith((".yml", ".yaml")))
        for each in others
    ) or any(len(each.new.strict(RUNNER)) > len(each.old.strict(RUNNER)) for each in others)


def _runs_elsewhere(gate: Gate, edit: _Edit, others: dict[str, Pipeline]) -> bool:
    """Whether the step was a duplicate: of a workflow that starts on the same events, or of any CI for other files."""
    is_wrapped = any(map(is_checking, edit.new.strict(RUNNER)))
    for path, other in others.items():
        runs = bool(other.strict(gate.kind))
        if not WORKFLOW.fullmatch(edit.path):
            if runs or (gate.kind == RUNNER and other.gates):
                return True
        elif WORKFLOW.fullmatch(path):
            may_run = (
                runs
                or any(map(is_checking, other.strict(RUNNER)))
                or (gate.kind == RUNNER and any(map(may_test, other.strict("test"))))
            )
            if may_run and _is_as_often(other, edit.old) and (runs or not edit.new.gates or gate.kind != "test"):
                return True
        elif runs and is_wrapped:
            return True
    return False
