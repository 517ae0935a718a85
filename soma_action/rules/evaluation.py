"""Which rules a change comes under, and where it violates them. Only `run` is left to the caller."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from soma_action.analysis.change import Change, FileChange
from soma_action.analysis.patterns import compiled, matcher
from soma_action.model.rules import Cell, RuleCheck
from soma_action.rules import regexes, syntax
from soma_action.rules.edits import Edit, Text
from soma_action.rules.imports import new_imports
from soma_action.rules.languages import language_named, language_of

MAX_FILE_BYTES = 8 * 2**20
_SUPPRESSION = re.compile(r"soma[:-] ?(?:allow|ignore)\b[ \[:=(]*([\w.-]*\w(?:, ?[\w.-]*\w)*)[\])]?(.*)", re.IGNORECASE)


class Violation(NamedTuple):
    path: str
    line: int | None
    what: str
    """The rest of a sentence that starts with the path."""
    text: str = ""
    excuse: str | None = None
    """The reason in an inline suppression, which is empty if it gives none."""


@dataclass
class Result:
    cell: Cell
    paths: list[str]
    """The changed paths in its scope."""
    violations: list[Violation] = field(default_factory=list)
    unmeasured: list[tuple[str | None, str]] = field(default_factory=list)


def evaluate(cells: Iterable[Cell], change: Change) -> list[Result]:
    """Return a result for each cell that has a changed path in its scope."""
    judge = _Judge(change)
    return [result for cell in cells if (result := judge.result(cell))]


def scope_of(cell: Cell) -> tuple[str, ...]:
    """A check with no target paths applies everywhere but among the rules, which quote what they forbid."""
    includes = any(not pattern.startswith("!") for pattern in cell.target_paths)
    return cell.target_paths if includes or not cell.check else ("*", "!/.soma/**", *cell.target_paths)


def changed_paths(change: Change, patterns: tuple[str, ...]) -> list[str]:
    holds = matcher(patterns)
    return sorted({path for file in change.files for path in (file.base, file.head) if path and holds(path)})


class _Judge:
    """Many rules have the same changed paths in scope, so what depends only on that is worked out once."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._changed = {path for file in change.files for path in (file.base, file.head) if path}
        self._paths, self._matches = cache(self._paths_in), cache(lambda test: {*filter(test, self._changed)})
        self._edits, self._lines, self._edit = cache(self._edits_in), cache(self._added_lines), cache(self._edit_of)
        self._by_head = {file.head: file for file in change.files if file.head in change.head.paths}

    def result(self, cell: Cell) -> Result | None:
        scope = scope_of(cell)
        gated = [path for gate in cell.gates if gate.paths for path in self._paths(gate.paths)]
        if not self._paths(scope) and not gated:
            return None
        result = Result(cell, [*self._paths(scope)])
        if cell.check and result.paths:
            result.violations += self._of_paths(cell.check, result.paths)
            found = self._of_code(cell.check, self._paths(scope), result.unmeasured)
            places = {(edit.path, line): (edit, line, what) for edit, line, what in found}
            result.violations += [_placed(cell, *places[place]) for place in sorted(places)]
        return result

    def _paths_in(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        found: set[str] = set()
        for test, includes in map(compiled, patterns):
            found = found | self._matches(test) if includes else found - self._matches(test)
        return tuple(sorted(found))

    def _of_paths(self, check: RuleCheck, paths: list[str]) -> Iterator[Violation]:
        if check.requires_change and not self._paths(check.requires_change):
            wanted = " or ".join(f"`{each}`" for each in check.requires_change[:3])
            yield Violation(paths[0], None, f"has changed without {wanted}")
        change, scope = self._change, set(paths)
        for file in change.files if check.append_only else ():
            if file.base in scope and file.base:
                is_kept = file.head == file.base and file.base in change.head.paths and file.base in change.base.paths
                if not is_kept or change.base.read(file.base) != change.head.read(file.base):
                    how = "edited" if file.head == file.base else "renamed" if file.head else "deleted"
                    yield Violation(file.base, None, f"is {how}, though files here may only be added")

    def _of_code(
        self, check: RuleCheck, scope: tuple[str, ...], unmeasured: list[tuple[str | None, str]]
    ) -> Iterator[tuple[Edit, int, str]]:
        needs_tree = check.pattern or check.max_function_lines or check.forbid_import
        if not (needs_tree or check.regex):
            return
        edits, too_large = self._edits(scope)
        unmeasured += [(path, f"it is larger than {MAX_FILE_BYTES // 2**20} MiB") for path in too_large]
        for pattern in check.regex:
            places, lines, joined = self._lines(scope)
            try:
                yield from (
                    (*places[index], "has a line that it forbids") for index in regexes.matching(pattern, lines, joined)
                )
            except TimeoutError:
                unmeasured.append((None, f"its regex took more than {regexes.SECONDS:g} seconds"))
        for edit, own in edits if needs_tree else ():
            if language := own or language_named(check.language or ""):
                try:
                    yield from ((edit, line, what) for line, what in _of_tree(check, edit, language))
                except ValueError as error:
                    unmeasured.append((edit.path, str(error)))

    def _edits_in(self, scope: tuple[str, ...]) -> tuple[list[tuple[Edit, str | None]], list[str]]:
        """Return the text files with their languages, and those that are too large. One that is moved in is all new."""
        paths = set(scope)
        files = (file for path in scope if (file := self._by_head.get(path)))
        edits = [self._edit(file if file.base in paths else FileChange(None, file.head)) for file in files]
        texts = [
            (each, language)
            for each in edits
            if (language := language_of(each.path)) or b"\0" not in each.after.data[:8000]
        ]
        fitting = [(each, language) for each, language in texts if len(each.after.data) <= MAX_FILE_BYTES]
        return fitting, [each.path for each, _ in texts if len(each.after.data) > MAX_FILE_BYTES]

    def _edit_of(self, file: FileChange) -> Edit:
        return Edit(Text(self._change.base, file.base), Text(self._change.head, file.head))

    def _added_lines(self, scope: tuple[str, ...]) -> tuple[list[tuple[Edit, int]], list[str], str]:
        places = [(edit, line) for edit, _ in self._edits(scope)[0] for line in edit.added]
        lines = [edit.after.lines[line - 1] for edit, line in places]
        return places, lines, "\n".join(lines)


def _of_tree(check: RuleCheck, edit: Edit, language: str) -> Iterator[tuple[int, str]]:
    for pattern in check.pattern:
        if syntax.words_of(pattern) <= edit.after.words and _is_pattern(pattern, language):
            yield from (
                (line, f"has code that matches `{pattern.strip()}`")
                for line in syntax.new_matches(pattern, edit, language)
            )
    if limit := check.max_function_lines:
        for line, name, length in syntax.grown_functions(limit, edit, language):
            yield line, f"has `{name}` at {length} lines, where the limit is {limit}"
    if check.forbid_import:
        yield from ((line, f"imports `{name}`") for line, name in new_imports(check.forbid_import, edit, language))


_is_pattern = cache(syntax.is_pattern)


def _placed(cell: Cell, edit: Edit, line: int, what: str) -> Violation:
    """A suppression stands on the line itself, or on a line of comment just above."""
    lines = edit.after.lines
    above = lines[line - 2 : line - 1] if line > 1 and not re.match(r"\s*\w", lines[line - 2]) else []
    said = (found for each in (lines[line - 1], *above) if (found := _SUPPRESSION.search(each)))
    excuse = next((found[2] for found in said if cell.id in re.split(", ?", found[1])), None)
    excuse = excuse and re.sub(r"(\*/|-->|#}|%>)\s*$", "", excuse).strip(" :-\N{EM DASH}\t")
    return Violation(edit.path, line, what, lines[line - 1].strip(), excuse)
