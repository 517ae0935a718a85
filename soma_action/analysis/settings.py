"""Read `.soma/config.yml`."""

import difflib
import re
from typing import Any

import msgspec

from soma_action.analysis.change import Change, Snapshot
from soma_action.model.errors import UserError
from soma_action.model.settings import SETTINGS_PATH, Settings

MAX_BYTES = 100_000
_LISTS = ("skip", "exclude", "pytest_args")
_CASELESS = ("skip", "mutants")


def settings_of(change: Change) -> Settings:
    """Return the base's settings, so that a change cannot relax what judges it. Its own must be valid too."""
    if not any(SETTINGS_PATH in (file.base, file.head) for file in change.files):
        return _read(change.base)
    _read(change.head)
    try:
        return _read(change.base)
    except UserError:  # this change mends them, and must not be locked out
        return Settings()


def _read(side: Snapshot) -> Settings:
    if (misnamed := SETTINGS_PATH.replace(".yml", ".yaml")) in side.paths and SETTINGS_PATH not in side.paths:
        raise UserError(f"Soma does not read {misnamed}.", f"Rename it to {SETTINGS_PATH}.")
    return parse_settings(side.read(SETTINGS_PATH)) if SETTINGS_PATH in side.paths else Settings()


def parse_settings(data: bytes) -> Settings:
    values: dict[str, Any] = {}
    for written, value in _entries(data):
        key = written.strip().lower().replace("-", "_")
        if key not in Settings.__struct_fields__:
            guess = difflib.get_close_matches(key, Settings.__struct_fields__, 1)
            hint = (
                f"Did you mean `{guess[0]}`?"
                if guess
                else f"The settings are: {', '.join(Settings.__struct_fields__)}."
            )
            raise _invalid(f"there is no setting `{written}`", hint)
        if key in values:
            raise _invalid(f"`{key}` is set twice", "Keep one of them.")
        values[key] = _as_meant(key, value)
    try:
        return msgspec.convert({key: value for key, value in values.items() if value != ""}, Settings, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        raise _invalid(f"`{re.split(r'[^a-z_]', place)[0]}` is not valid ({problem})") from None


def _entries(data: bytes) -> list[tuple[str, str | list[str]]]:
    """Read nodes and not values: a repeated key shows, `no` stays text, and aliases cannot multiply."""
    import yaml  # most repositories have no settings, and it is slow to import

    if len(data) > MAX_BYTES:
        raise _invalid(f"it is larger than {MAX_BYTES:,} bytes", "Shorten it.")
    try:
        document = yaml.compose(data, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
        if mark:
            raise _invalid(f"line {mark.line + 1}: {problem}", "Write each setting as `name: value`.") from None
        raise _invalid(str(problem), "Save it as UTF-8 YAML.") from None
    if document is None or document.value == "":
        return []
    if not isinstance(document, yaml.MappingNode):
        raise _invalid("it is not a list of `name: value` lines")

    def text(node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise _invalid(f"line {node.start_mark.line + 1}: a setting takes a value or a plain list")
        return "" if node.tag.endswith(":null") else str(node.value).replace("\N{NO-BREAK SPACE}", " ").strip()

    return [
        (text(key), [text(item) for item in value.value] if isinstance(value, yaml.SequenceNode) else text(value))
        for key, value in document.value
    ]


def _as_meant(key: str, value: str | list[str]) -> Any:
    if isinstance(value, list):
        return [item.lower() if key in _CASELESS else item for item in value if item]
    if key in _LISTS:
        return _as_meant(key, _words(key, value))
    value = value.removesuffix("%").strip() if key.endswith("_threshold") else value
    return value.lower() if key in _CASELESS else value


def _words(key: str, value: str) -> list[str]:
    import shlex

    if key != "pytest_args":
        return [word.strip() for word in re.split(r"[,\n]", value)]
    try:
        return shlex.split(value)
    except ValueError as error:
        raise _invalid(f"`pytest_args` is not valid ({error})") from None


def _invalid(problem: str, remedy: str = "See docs/settings.md for what each setting takes.") -> UserError:
    return UserError(f"{SETTINGS_PATH} is not valid: {problem}.", remedy)
