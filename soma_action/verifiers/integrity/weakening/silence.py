"""Which of the base's tests the change's own run left out: skipped, expected to fail, deselected or not collected."""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache

from soma_action.analysis.change import Change
from soma_action.analysis.snapshot import Snapshot
from soma_action.probe.names import family
from soma_action.system.suite.records import Record
from soma_action.system.suite.runner import Runner
from soma_action.verifiers.crossing import is_test_side
from soma_action.verifiers.integrity.tricks.pipelines import CI_FILE
from soma_action.verifiers.integrity.weakening.edits import Degree, Edit, Way, compare
from soma_action.verifiers.integrity.weakening.inventory import AMBIENT, Inventory, is_hook
from soma_action.verifiers.integrity.weakening.suspects import Suspect

_SELECTING_SETTING = re.compile(
    r"^[ \t]*(addopts|testpaths|norecursedirs|python_(?:files|classes|functions))[ \t]*[=:][ \t]*"
    r"(\[[^\]]*\]|\"\"\"(?s:.*?)\"\"\"|.*(?:\n[ \t]+\S.*)*)",
    re.MULTILINE,
)
_HARMLESS_OPTION = re.compile(r"-[vqsr]\w*|--(cov|no-cov|strict|color|tb|durations|verbose|showlocals|junit)\S*")
_SKIPPING = re.compile(rb"skip|xfail", re.IGNORECASE)
_TASK_FILE = re.compile(r"(hatch|pyproject)\.toml|[Jj]ustfile")
_MARK_OPTION = re.compile(rb"""\bpytest .*-m[= ]("[\w ]+"|'[\w ]+'|\w+)""")
_PYTEST_ONLY = ("pytest.ini", "pytest.toml")


def with_silenced(suspects: list[Suspect], change: Change, suite: Runner) -> list[Suspect]:
    """Mark the suspects that no longer run, and add the tests that a setting or a hook keeps from running."""
    outcomes = _outcomes(suite.baseline)
    broken = tuple(file.path for file in suite.baseline.uncollectable)  # the tests check reports these
    found = {(each.path, each.name): each for each in suspects}
    for suspect in suspects:
        if (test := suspect.successor) and suspect.runs_as and not suspect.runs_as[0].startswith(broken):
            here = outcomes.get(suspect.runs_as[0], {})
            names = [name for name in here if name.endswith(f"::{test.function}")] if suspect.is_inherited else []
            ends = [each for name in {test.name, *names} for each in here.get(name, ())]
            is_new = suspect.edit.may_skip or (suspect.edit.degree > Degree.EXTENDED and "passed" not in ends)
            if is_new and (way := _silence(ends, 1)):
                found[suspect.path, suspect.name] = _silenced(suspect, way, test.tokens)
    if selection_changed(change):
        moves = {file.base: file.head for file in change.files}
        for path, tests in _outcomes(suite.on_base(None, collect_only=True)).items():
            for name, before in tests.items():
                known, now = found.get((path, name)), moves.get(path, path) or path
                is_explained = known and (known.edit.degree > Degree.EXTENDED or known.edit.may_skip)
                way = _silence(outcomes.get(now, {}).get(name, []), len(before))
                if way and not is_explained and not now.startswith(broken) and now in change.head.paths:
                    found[path, name] = _silenced(known or Suspect(path, name, Edit(Degree.SAME)), way, frozenset())
    return list(found.values())


@lru_cache(maxsize=1)
def selection_changed(change: Change) -> bool:
    """Whether the settings, the hooks or the shared marks that decide what runs are no longer the same."""
    for file in change.files:
        if not is_test_side(change, file.path):
            continue
        sides = (change.base, file.base), (change.head, file.head)
        if not file.path.endswith(".py"):
            if file.path.endswith(_PYTEST_ONLY) and not (file.base and file.head):
                return True  # its mere presence hides the other files' settings
            if _selecting(*sides[0]) != _selecting(*sides[1]):
                return True
            continue
        old, new = (Inventory(side.source(path) if path and path in side.paths else None) for side, path in sides)
        if old.tests or new.tests:
            continue
        for key, nodes in new.helpers.items():
            may_skip = key[1] == AMBIENT or key in old.helpers
            words = " ".join(new.tokens_of(key)).encode(errors="replace")
            selects = is_hook(key[1]) or b"collect_ignore" in words or (may_skip and _SKIPPING.search(words))
            if selects and compare(old.helpers.get(key, []), nodes).degree:
                return True
    return False


def marked_for_another_run(change: Change) -> set[str]:
    """Return the base's files of tests that gain a mark which a task or a workflow selects with `-m`."""
    head = change.head
    tasks = (head.read(path) for path in head.paths if CI_FILE.fullmatch(path) or _TASK_FILE.fullmatch(path))
    choices = (re.sub(rb"not \w+", b"", each) for text in tasks for each in _MARK_OPTION.findall(text))
    marks = {b"mark." + word for each in choices for word in re.findall(rb"\w+", each)}
    edited = ((each.base, each.head) for each in change.python_files if each.base and each.head)
    return {old for old, new in edited if any(head.read(new).count(x) > change.base.read(old).count(x) for x in marks)}


def _selecting(side: Snapshot, path: str | None) -> list[tuple[str, str]]:
    text = side.read(path).decode(errors="replace") if path and path in side.paths else ""
    words = (
        (key, word) for key, value in _SELECTING_SETTING.findall(text) for word in re.split(r"[\s\"',\[\]]+", value)
    )
    return sorted((key, word) for key, word in words if word and not _HARMLESS_OPTION.fullmatch(word))


def _outcomes(record: Record) -> dict[str, dict[str, list[str]]]:
    """By file and test function. A test that the run never got to counts as failed, not as left out."""
    found: dict[str, dict[str, list[str]]] = {}
    for test, name in enumerate(record.names):
        outcome = record.results[test].outcome if test in record.results else "failed"
        found.setdefault(record.places[test][0], {}).setdefault(family(name).partition("::")[2], []).append(outcome)
    return found


def _silence(outcomes: list[str], expected: int) -> Way | None:
    counts = Counter(outcomes)
    if counts["skipped"]:
        return Way.SKIPPED
    if counts["xfailed"]:
        return Way.MAY_FAIL
    return Way.UNCOLLECTED if len(outcomes) < expected else None


def _silenced(suspect: Suspect, way: Way, tokens: frozenset[str]) -> Suspect:
    return replace(suspect, edit=Edit(Degree.LOOSENED, way, tokens), is_silenced=True)
