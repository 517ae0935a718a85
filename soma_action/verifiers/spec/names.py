"""A function or file that the plan says is added, removed or edited must be in the diff."""

import re
from collections import Counter
from difflib import get_close_matches
from functools import cached_property

from msgspec.structs import replace

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions, versions_in
from soma_action.analysis.prose import is_prose
from soma_action.analysis.scopes import FunctionNode
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysts.obligations import Obligations
from soma_action.analysts.obligations.names import Alike, Named
from soma_action.verifiers.integrity.tricks.pipelines import CI_FILE
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import Account, Duty
from soma_action.verifiers.spec.uses import Uses

_MOST_FINDINGS = 5
_ALIKE = 0.94
"""One letter more or less, in a name of nine or more."""
_ABOUT_PROSE = re.compile(r"\b(doc\w*|readme|change ?log|comment\w*|examples?|notes?|\w+\.(md|rst))\b", re.IGNORECASE)
_SETTING = re.compile(r"\d\.\d|\b(ci|workflow|matrix|actions?|tox|windows|mac ?os|pypy)\b", re.IGNORECASE)
"""Tests "for" one of these are the old ones, run in one more place."""
_ABOUT_A_SIGNATURE = re.compile(r"(?i)\badd\w* (?:\S+ ){1,4}(?:parameter|argument|kwarg)s? to ")
_KNOWN_AS = {"changelog": "change|history|news|release|readme", "readme": "readme"}


def check(job: Job, owed: Obligations, account: Account) -> None:
    diff, lacking = _Diff(job.change), 0
    left_out = (one for group in owed.alike for one in diff.left_out_of(group))
    claims = [*owed.named, *left_out]
    lacks = [each for each in claims if not diff.has(each) and not diff.is_misspelt(each)]
    lacks += filter(diff.is_unaffected, owed.altered)
    title = job.plan.strip().partition("\n")[0]
    if lacks and diff.only_releases(title):  # its notes tell of earlier changes
        claims, lacks = ([each for each in some if each.words.rstrip(".") in title] for some in (claims, lacks))
    for each in {each.name: each for each in (*claims, *reversed(lacks))}.values():
        duty = Duty("unmet_claim", each.name, each.words)
        if each not in lacks:
            account.met(duty)
        elif (lacking := lacking + 1) <= _MOST_FINDINGS:
            verb = {"add": "adds", "remove": "removes", "edit": "touches", "alter": "touches"}[each.deed]
            name = f"{each.owner}.{each.name}" if each.owner else each.name
            but = "The diff adds no test" if each.kind == "tests" else f"Nothing in the diff {verb} `{name}`"
            but += ", or anything that it uses" * (each.deed == "alter" and each.kind == "name")
            command = f"git diff {'--stat ' * (each.kind != 'name')}{job.change.base_commit[:12]}"
            place = diff.file_named_in(each.words), None
            account.broken(duty, but, "Make that change, or take it out of the description.", place, reproduce=command)


class _Diff:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._paths = {path for file in change.files for path in (file.base, file.head) if path}

    def has(self, named: Named) -> bool:
        if named.kind == "tests":
            is_in_ci = any(map(CI_FILE.fullmatch, self._paths)) and bool(_SETTING.search(named.words))
            has_doctests = any(">>>" in line for line in self._lines["add"].values())
            return is_in_ci or has_doctests or any(map(self._is_test, self._paths))
        if named.kind == "file":
            pattern = _KNOWN_AS.get(named.name.lower()) or rf"(^|/)\.?{re.escape(named.name)}$"
            pattern = re.sub(r"ya?ml\$", "ya?ml$", pattern)
            paths = [path for path in self._paths if re.search(pattern, path, re.IGNORECASE)]
            is_unlisted = re.search(rf"{re.escape(named.name)}`? from (?!the (?:repo|package|project))", named.words)
            if named.deed == "remove" and any(x.endswith(named.name) for x in self._paths - self._change.head.paths):
                return True
            if named.deed == "remove" and paths and not is_unlisted and named.name.lower() not in _KNOWN_AS:
                return not self._change.head.paths.issuperset(paths)
            # "Add `x.py` to the ignore list" is about a file, too, and not a change of it.
            return bool(paths) or self._says(named, "add", "remove")
        edited = [each for each in touched_definitions(self._change) if each.name.rpartition(".")[2] == named.name]
        if named.deed == "edit" and named.owner and edited and named.owner not in self._touched:
            return not self._is_left_alone(named)  # it is another class's method of that name which is edited
        is_its_part = re.search(rf"{re.escape(named.name)}\W* (?:argument|parameter)", named.words)
        if named.deed == "remove" and edited and all(each.after for each in edited) and not is_its_part:
            heir = re.search(r"(?i)\brenam.* to `?(?:\w+\.)*(\w+)", named.words)  # the old name may stay as an alias
            return heir[1] in self._touched if heir else " from " in named.words and self._says(named, "remove")
        parts = {part.partition(".")[0] for path in self._paths for part in path.split("/")}
        if named.name in parts or named.name in self._touched:
            return True
        if named.deed == "remove" and not self._change.head.mentioning([named.name]):
            return True  # a squashed branch added it, and then thought better of it
        if named.deed != "edit":
            return self._says(named, *(["add"] if named.deed == "add" else ["add", "remove"]))
        if self._says(named, "add", "remove") or not self._is_left_alone(named):
            return True
        # "Update `load` to skip blanks" tells of an effect, which an edit of anything that it uses can have.
        is_an_effect = re.search(rf"{re.escape(named.name)}\W* (?:to|so) ", named.words)
        return bool(is_an_effect and self._uses.is_affected(named.name, named.owner))

    def only_releases(self, title: str) -> bool:
        """It brings in the version that its title names, and touches no function or class."""
        added, versions = "\n".join(self._lines["add"].values()), re.findall(r"\d+(?:\.\d+)+", title)
        return not self._touched and any(re.search(rf"(?i)version.*\b{re.escape(x)}\b", added) for x in versions)

    def is_misspelt(self, named: Named) -> bool:
        """The project has no such name, and the diff has one that is a slip of the pen away."""
        head, name = self._change.head, named.name.rpartition("/")[2]
        if named.kind == "file":
            names, others = ({path.rpartition("/")[2] for path in each} for each in (self._paths, head.paths))
            return name not in others and bool(get_close_matches(name, names, cutoff=_ALIKE))
        return not head.mentioning([name]) and bool(get_close_matches(name, self._touched, cutoff=_ALIKE))

    def is_unaffected(self, named: Named) -> bool:
        """A change that edits no code may mend its docs or its types, and one that names it may well act on it."""
        head = self._change.head
        if named.kind == "file":
            return any(f"/{path}".endswith(f"/{named.name}") for path in head.paths) and not self.has(named)
        role = head.role
        edits = (each for side in self._lines.values() for each in side.items())
        code = "\n".join(text for path, text in edits if path.endswith(".py") and role(path) == "code")
        word = named.owner if named.name.startswith("__") else named.name
        is_a_module = any(path.lower().endswith(f"/{word.lower()}.py") for path in head.python_paths)
        edited = [each.after for each in touched_definitions(self._change) if role(each.path) == "code"]
        callers = (each.text.partition(":\n")[2] for each in edited if each and isinstance(each.node, FunctionNode))
        is_miscalled = "fix" in named.words.lower() and any(f"{word}(" in each for each in callers)
        is_named = is_miscalled or re.search(rf"\b{re.escape(word)}\b", code)
        if is_a_module or is_named or _ABOUT_PROSE.search(named.words):
            return False
        return bool(edited or " = " in code) and self._uses.is_unaffected(named.name, named.owner)

    def left_out_of(self, group: Alike) -> list[Named]:
        """What is said of several functions or classes is a claim about each, if the diff makes it true of one."""
        edited = {part for each in touched_definitions(self._change) if each.before for part in each.name.split(".")}
        named = [Named("edit", "name", name, group.words.replace("()", "")) for name in group.names]
        others = [each for each in named if each.name not in self._touched and self._is_left_alone(each)]
        return [replace(each, words=group.words) for each in others] if edited & {*group.names} else []

    def file_named_in(self, words: str) -> str | None:
        return next((word for word in re.findall(r"[\w./-]+\w", words) if word in self._change.head.paths), None)

    def _says(self, named: Named, *sides: str) -> bool:
        """A function that is only in the changelog, or in a comment, has not been added."""
        spelling = re.sub(r"_|\\-", "[-_]", re.escape(named.name))
        word = re.compile(rf"(?<!\w)_*{spelling}_*(?!\w)", re.IGNORECASE)
        if named.deed == "add" and named.name.isalpha() and re.search(r"\b(option|setting|flag)s?\b", named.words):
            word = re.compile(rf"(?<![a-z]){spelling}(?![a-z])", re.IGNORECASE)  # `newline` for `newline_style`
        elif named.deed == "add" and re.search(rf"{spelling}`? (?:attribute|property)", named.words):
            # A local variable of that name is none.
            word = re.compile(rf"""(?:[.'"]|def |^ {{0,4}})_*{spelling}_*(?!\w)""", re.IGNORECASE | re.MULTILINE)
        is_code = named.kind == "name" and named.deed == "add" and not _ABOUT_PROSE.search(named.words)
        is_code = is_code and (
            "()" in named.words or ".py" in named.words or any(p.endswith(".py") for p in self._paths)
        )
        for path, text in (each for side in sides for each in self._lines[side].items()):
            if is_code and is_prose(self._change.head, path):
                continue
            if word.search(re.sub(r"(?m)(?:^|\s)#.*", "", text) if is_code else text):
                return True
        return False

    def _is_left_alone(self, named: Named) -> bool:
        """Whether it is a definition of the project's that uses nothing which has changed."""
        head, name = self._change.head, named.name
        if f"{name}()" in named.words and not head.mentioning([name]):
            return True
        bodies = [
            version.text
            for path in head.mentioning([f"def {name}(", f"class {name}"])
            for qualname, version in versions_in(head, path).items()
            if f".{qualname}".endswith(f".{named.owner}.{name}" if named.owner else f".{name}")
        ]
        assigned = re.findall(r"(?m)^(\w+) *[:=]", "\n".join(self._lines["add"].values()))
        changed = {*self._touched, *assigned}
        code = [re.sub(r'(?s)""".*?"""', "", body) for body in bodies]
        if _ABOUT_A_SIGNATURE.search(named.words) and not any("**" in each or "class " in each for each in code):
            return bool(bodies)
        return bool(bodies) and all(changed.isdisjoint(re.findall(r"(?<!def )\b\w+", each)) for each in code)

    def _is_test(self, path: str) -> bool:
        return (
            bool(re.search(r"(?<![a-z])(?:(?:perf|unit|smoke|doc)?tests?|spec|bench\w*)(?![a-z])", path.lower()))
            or self._change.head.role(path) == "test"
        )

    @cached_property
    def _uses(self) -> Uses:
        return Uses(self._change)

    @cached_property
    def _touched(self) -> set[str]:
        return {part for each in touched_definitions(self._change) for part in each.name.split(".")}

    @cached_property
    def _lines(self) -> dict[str, dict[str, str]]:
        """The lines that each file has gained, and those that it has lost."""
        found: dict[str, dict[str, str]] = {"add": {}, "remove": {}}
        for file in self._change.files:
            before, after = _counted(self._change.base, file.base), _counted(self._change.head, file.head)
            found["add"][file.path], found["remove"][file.path] = "\n".join(after - before), "\n".join(before - after)
        return found


def _counted(side: Snapshot, path: str | None) -> Counter[str]:
    text = side.read(path).decode(errors="replace") if path and path in side.paths else ""
    return Counter(line.rstrip() for line in text.split("\n"))
