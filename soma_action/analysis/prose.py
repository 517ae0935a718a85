"""Whether a change is to prose alone, so that no test can tell it from its base."""

import re

from soma_action.analysis.change import Change
from soma_action.analysis.layout import PYTEST_SETTINGS
from soma_action.analysis.snapshot import Snapshot

_PROSE = re.compile(
    r"(.*/)?([^/]*\.(md|markdown|mdx|rst|adoc)"
    r"|(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUTORS|CHANGES|CHANGELOG|HISTORY|NEWS|CODEOWNERS)([-.]\w+)?(?<!\.py))"
    r"|(.*/)?docs?/(?!.*(requirements|constraints|test))(.*\.(txt|png|jpe?g|gif|svg|webp|ico))",
    re.IGNORECASE,
)
_COLLECTS_PROSE = re.compile(
    rb"doctest[-_](glob|rst|plus)|--(markdown-docs|codeblocks|phmdoctest|md-?doctest)|sybil|mktestdocs|pytest[-_]examples"
    rb"|pytest[-_](codeblocks?|markdown)"
    rb"|^\s*(testpaths|addopts)\b[^=\n]*=\s*(\[[^\]]*|[^\n]*(\n[ \t][^\n]*)*)\.(md|rst|txt)\b",
    re.IGNORECASE | re.MULTILINE,
)


def is_prose(head: Snapshot, path: str) -> bool:
    return bool(_PROSE.fullmatch(path)) and not _is_data(head, path)


def is_prose_only(change: Change, pytest_args: tuple[str, ...]) -> bool:
    paths = {path for file in change.files for path in (file.base, file.head) if path}
    head = change.head
    if not all(is_prose(head, path) for path in paths):
        return False
    if not paths:
        return True
    configuration = [head.read(path) for path in head.paths if path.rpartition("/")[2] in PYTEST_SETTINGS]
    arguments = " ".join(pytest_args).encode(errors="replace")
    if any(_COLLECTS_PROSE.search(text) for text in (arguments, *configuration)):
        return False
    words = {word.encode(errors="replace") for path in paths for word in _ways_to_name(path)}
    naming = re.compile(b"|".join(re.escape(word) for word in sorted(words)))
    readers = (path for path in head.python_paths if head.role(path) not in ("docs", "example", "tooling"))
    return not naming.search(arguments) and not any(_names(head, path, naming, words) for path in readers)


def _names(head: Snapshot, path: str, naming: re.Pattern[bytes], words: set[bytes]) -> bool:
    text = head.read(path)
    if path.endswith("conftest.py") and _COLLECTS_PROSE.search(text):
        return True
    lines = text.split(b"\n") if any(word in text for word in words) else []
    return any(naming.search(code := line.partition(b"#")[0]) and re.search(rb"[\"']", code) for line in lines)


def _is_data(head: Snapshot, path: str) -> bool:
    """Text among the tests, or inside a package, is there to be read by code."""
    folders = path.split("/")[:-1]
    in_package = any("/".join([*folders[:depth], "__init__.py"]) in head.paths for depth in range(1, len(folders) + 1))
    is_for_people = path.rpartition("/")[2].upper().startswith(("README", "LICEN"))
    return not is_for_people and (in_package or head.role(path) == "test")


def _ways_to_name(path: str) -> list[str]:
    """By its name, by a pattern for its kind, or by one of its folders."""
    *folders, name = path.split("/")
    suffix = name[name.rfind(".") :] if "." in name else ""
    by_kind = [f"*{suffix}", f'"{suffix}"', f"'{suffix}'"] if suffix else []
    by_folder = [f"{start}{folder}{end}" for folder in folders for start in "\"'" for end in (start, "/")]
    return [name, *by_kind, *by_folder]
