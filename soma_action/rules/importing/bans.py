"""The check that finds a forbidden piece of code."""

import re
from typing import NamedTuple

from soma_action.model.rules import RuleCheck
from soma_action.rules.importing.grammar import Unclear
from soma_action.rules.importing.places import Places

TYPED = ("typescript", "tsx")
SCRIPT = (*TYPED, "javascript")
PYTHON = ("python",)


class Ban(NamedTuple):
    name: str
    check: RuleCheck
    samples: tuple[str, ...]
    """Code that violates it, in one language or another."""
    languages: tuple[str, ...] = ()
    """Empty for any."""


def _by_regex(name: str, regex: str, sample: str, languages: tuple[str, ...]) -> Ban:
    return Ban(name, RuleCheck(regex=(regex,)), (sample,), languages)


# Before the match, a line may hold closed strings, but no comment.
_CODE = r"""^(?!\s*\*)(?:[^"'`/]|/(?![/*])|"[^"]*"|'[^']*')*?"""
_ANY = _by_regex("any", rf"{_CODE}(?:(?:[:<|]|\bas)\s*any|,\s*any(?=>))\b(?![ ]*[\w(.-])", "let value: any;", TYPED)
_BARE_EXCEPT = _by_regex("bare except", r"^\s*except\s*:", "except:", PYTHON)
_STAR = _by_regex("star imports", r"^\s*from\s+[\w.]+\s+import\s+\*", "from os import *", PYTHON)
_KNOWN = {
    "any": _ANY,
    "as any": _by_regex("as any", rf"{_CODE}\bas\s+any\b", "let value = other as any;", TYPED),
    "Any": Ban("typing any", RuleCheck(forbid_import=("typing.Any",)), ("from typing import Any",), PYTHON),
    "var": _by_regex("var", r"^\s*(for\s*\(|export\s+)?var\s+[\w\[{]", "var value = 1;", SCRIPT),
    "debugger": _by_regex("debugger", r"^\s*debugger\s*;?\s*$", "debugger;", SCRIPT),
    "export default": _by_regex("export default", r"^\s*export\s+default\b", "export default value;", SCRIPT),
    "!important": _by_regex("important", r"!important\b", "a { color: red !important; }", ("css",)),
    **dict.fromkeys(["bare except", "bare excepts", "bare except:", "except:"], _BARE_EXCEPT),
    **dict.fromkeys(["wildcard imports", "star imports", "import *", "from x import *"], _STAR),
    **{
        word: _by_regex(word, rf"(//|/\*)\s*{word}\b", f"// {word}", SCRIPT)
        for word in ("@ts-ignore", "@ts-nocheck", "@ts-expect-error", "eslint-disable")
    },
    **{
        word: _by_regex(word, rf"#\s*{word.replace(' ', ' *')}\b", f"value = 1  # {word}", PYTHON)
        for word in ("type: ignore", "noqa", "pragma: no cover")
    },
}
_FUNCTIONS = {
    "print": ("python", "dart", "swift", "lua"),
    "eval": (*PYTHON, *SCRIPT, "php", "ruby"),
    "alert": SCRIPT,
    **dict.fromkeys(["exec", "breakpoint"], PYTHON),
    **dict.fromkeys(["unwrap", "expect"], ("rust",)),
    "panic": ("go",),
}
_NAME = r"[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*"


def ban_on_use(name: str, others: list[str], places: Places) -> Ban:
    """`others` is the rest of the code in the instruction, which may be what to write instead."""
    code = name.replace("`", "") if "`" in name or re.search(r"[.(]", name) else name.lower()
    if known := _KNOWN.get(re.sub(r"^(#|//) ?", "", code)):
        return known
    if not (found := re.fullmatch(rf"(\.?)({_NAME}!?)(\((?:\.\.\.|…)?\))?", code)):
        raise Unclear(f"no check finds {name}")
    dot, callee, brackets = found.groups()
    languages = SCRIPT if callee.startswith("console.") else ("rust",) if "!" in callee else _FUNCTIONS.get(callee, ())
    if brackets or languages:
        # With "`now(UTC)` instead of `now()`", it is the lack of arguments that is forbidden.
        is_exact = brackets == "()" and any(f"{callee}(" in each for each in others)
        is_method = dot or callee == "unwrap"
        pattern = f"{'$X.' if is_method else ''}{callee}({'' if is_exact else '$$$'})"
        sample = pattern.replace("$X", "value").replace("$$$", "value")
        return Ban(callee, RuleCheck(pattern=(pattern,)), (sample,), languages)
    if dot or not places.is_module(callee):
        raise Unclear(f"{name} is not known as a call or a module")
    if "." in callee:
        return Ban(callee, RuleCheck(pattern=(callee,), forbid_import=(callee,)), (f"value = {callee}",), PYTHON)
    return ban_on_import(callee)


def ban_on_import(name: str) -> Ban:
    module = re.sub(r"(/\*+)*/?$|\.\*$", "", name.strip("`"))
    if not re.fullmatch(r"@?\w[\w./:-]*", module):
        raise Unclear(f"{name} is not the name of a module")
    dotted = module.removesuffix(".py").replace("/", ".")
    samples = [f'import "{module}";', f"import {dotted};", f"use {module};", f"using {module};", f'require "{module}"']
    return Ban(f"import {module}", RuleCheck(forbid_import=(module,)), (f"import {dotted}", *samples))
