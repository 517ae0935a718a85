"""Where edited code violates a rule's check. A hook loads this too, so it imports nothing slow."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from soma_action.rules import functions, regexes, syntax
from soma_action.rules.edits import MAX_FILE_BYTES, Edit
from soma_action.rules.languages import language_named

if TYPE_CHECKING:
    from soma_action.model.rules import RuleCheck
    from soma_action.rules.handbook import PlainCheck

type CodeCheck = RuleCheck | PlainCheck
Obstacles = list[tuple[str | None, str]]
"""Why something could not be checked, each with its path if it has one."""

_COMMENT = r"\s*(?:#|//|\{?/\*|\* |--|<!--|;|%|\{#)"
_SUPPRESSION = r"(?i)soma[:-] ?(?:allow|ignore)\b[ \[:=(]*([\w.-]*\w(?:, ?[\w.-]*\w)*)[\])]?(.*)"


class Violation(NamedTuple):
    path: str
    line: int | None
    what: str
    """The rest of a sentence that starts with the path."""
    text: str = ""
    excuse: str | None = None
    """The reason in an inline suppression, which is empty if it gives none."""
    is_of_scope: bool = False
    """All the changed paths in scope are at fault together, and `path` is only the first."""


def is_about_code(check: CodeCheck) -> bool:
    return bool(check.pattern or check.regex or check.forbid_import or check.max_function_lines)


class Edits:
    """Some edited files. `has_only_moved` tells a line that is not new, though it is new to its file."""

    def __init__(self, edits: Iterable[Edit], has_only_moved: Callable[[Edit, int], bool] = lambda *_: False) -> None:
        self._has_only_moved = has_only_moved
        self._texts: list[Edit] = []
        self._unread: Obstacles = []
        for edit in edits:
            data = edit.after.data
            if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                self._unread.append((edit.path, "it is saved as UTF-16, and not as UTF-8"))
            elif edit.after.language or b"\0" not in data[:8000] or "\N{REPLACEMENT CHARACTER}" not in edit.after.text:
                if len(data) > MAX_FILE_BYTES:
                    self._unread.append((edit.path, f"it is larger than {MAX_FILE_BYTES // 2**20} MiB"))
                else:
                    self._texts.append(edit)

    def violations(self, rule: str, check: CodeCheck, obstacles: Obstacles) -> list[Violation]:
        obstacles += self._unread
        found = (each for each in self._found(check, obstacles) if not self._has_only_moved(*each[:2]))
        places = {(edit.path, line): (edit, line, what) for edit, line, what in found}
        return [_placed(rule, *places[place]) for place in sorted(places)]

    @cached_property
    def added(self) -> tuple[list[tuple[Edit, int, str | None]], list[str], str]:
        """The places of the new and the respaced lines, the latter with what they were; their texts; and all in one."""
        places: list[tuple[Edit, int, str | None]] = [(edit, line, None) for edit in self._texts for line in edit.added]
        places += [(edit, line, was) for edit in self._texts for line, was in edit.respaced]
        lines = [edit.after.lines[line - 1] for edit, line, _ in places]
        return places, lines, "\n".join(lines)

    def _found(self, check: CodeCheck, obstacles: Obstacles) -> Iterator[tuple[Edit, int, str]]:
        for pattern in check.regex:
            try:
                yield from ((*place, "has a line that it forbids") for place in self._matching(pattern))
            except TimeoutError:
                obstacles.append((None, f"its regex took more than {regexes.SECONDS:g} seconds"))
        for edit in self._texts if check.pattern or check.max_function_lines or check.forbid_import else ():
            if language := edit.after.language or language_named(check.language or ""):
                try:
                    yield from ((edit, line, what) for line, what in _of_tree(check, edit, language))
                except ValueError as error:
                    obstacles.append((edit.path, str(error)))

    def _matching(self, pattern: str) -> list[tuple[Edit, int]]:
        """A line that is only spaced anew counts if that is what makes it match."""
        places, lines, joined = self.added
        if not (hits := [places[index] for index in regexes.matching(pattern, lines, joined)]):
            return []
        earlier = [was or "" for _, _, was in hits]
        old = {*regexes.matching(pattern, earlier, "\n".join(earlier))}
        return [(edit, line) for index, (edit, line, was) in enumerate(hits) if was is None or index not in old]


def _of_tree(check: CodeCheck, edit: Edit, language: str) -> Iterator[tuple[int, str]]:
    for pattern in check.pattern:
        if syntax.words_of(pattern) <= edit.after.words and syntax.is_pattern(pattern, language):
            what = f"has code that matches `{pattern.strip()}`"
            yield from ((line, what) for line in syntax.new_matches(pattern, edit, language))
    if limit := check.max_function_lines:
        for each in functions.grown(limit, edit, language):
            yield each.lines.start, f"has `{each.name}` at {len(each.lines)} lines, where the limit is {limit}"
    if check.forbid_import:
        from soma_action.rules.imports import new_imports

        yield from ((line, f"imports `{name}`") for line, name in new_imports(check.forbid_import, edit, language))


def _placed(rule: str, edit: Edit, line: int, what: str) -> Violation:
    """A suppression stands on the line itself, or on a line of comment just above."""
    lines = edit.after.lines
    above = [each for each in lines[max(line - 2, 0) : line - 1] if re.match(_COMMENT, each)]
    said = (
        found
        for each in (lines[line - 1], *above)
        if "soma" in each.lower() and (found := re.search(_SUPPRESSION, each))
    )
    excuse = next((found[2] for found in said if rule in re.split(", ?", found[1])), None)
    if excuse is not None:
        excuse = re.split(r"\*/|-->|#}|%>|\s#\s|\s//\s", excuse)[0].strip(" .:-\N{EM DASH}\t")
        excuse = excuse if re.search(r"\w", excuse) else ""
    return Violation(edit.path, line, what, lines[line - 1].strip(), excuse)
