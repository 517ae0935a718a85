"""The programs that a rule's commands start."""

import re
import shlex
from collections.abc import Iterator

from soma_action.model.rules import Cell

Words = tuple[str, ...]

_KEYWORDS = {"!", "{", "}", "if", "then", "else", "elif", "fi", "do", "done", "while", "until", "esac", "time"}
_BUILT_IN = {"[", "[[", ":", "case", "cd", "echo", "exit", "export", "false", "for", "read", "set", "test", "true"}
_WRAPPERS = {"command", "env", "eval", "exec", "nice", "nohup", "npx", "sudo", "timeout", "uvx", "xargs"}
_RUNNERS = {"uv", "poetry", "pipx", "pdm", "hatch", "bundle", "npm", "pnpm", "yarn"}
_VALUED = {"env": "-u -C", "sudo": "-u -g", "timeout": "-s -k", "xargs": "-I -d -a", "uv": "--with --group --extra"}


def tools_used(cell: Cell) -> list[Words]:
    commands = [each for gate in cell.gates for each in (*gate.command, *gate.after)]
    commands += [cell.check.run] if cell.check and cell.check.run else []
    return [*(tuple(each.split()) for each in cell.tools), *(words for each in commands for words in programs(each))]


def programs(command: str, depth: int = 0) -> Iterator[Words]:
    """Yield each program that a shell command starts, with its arguments."""
    for inner in re.findall(r"\$\(([^()]*)|`([^`]*)`", command) if depth < 5 else ():
        yield from programs("".join(inner), depth + 1)
    lexer = shlex.shlex(command.replace("\\\n", " ") + "\n", posix=True, punctuation_chars="();|&<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = [*lexer]
    except ValueError:
        tokens = re.findall(r"[();|&\n]|[^\s();|&'\"]+", command + "\n")
    words: list[str] = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token and not token.strip("();|&<>\n") and not re.fullmatch(r"&?[<>]+[&|]?", token):
            yield from _started(words, depth)
            words = []
        elif not any(re.fullmatch(r"&?[<>]+[&|]?", each) for each in (before, token)):
            words.append(token)


def _started(words: list[str], depth: int) -> Iterator[Words]:
    while words and (words[0] in _KEYWORDS or re.match(r"\w+=|\d+[smh]?$|-|$", words[0])):
        words = words[1:]
    if not words or words[0] in _BUILT_IN or words[0].startswith("#"):
        return
    name, rest = words[0].rpartition("/")[2] or words[0], words[1:]
    yield (name, *rest)
    if depth >= 5:
        return
    if name == "eval" or (re.fullmatch(r"(ba|z|da)?sh", name) and any(re.fullmatch(r"-\w*c", each) for each in rest)):
        yield from programs(" ".join(each for each in rest if not each.startswith("-")), depth + 1)
    elif name in _WRAPPERS or (name in _RUNNERS and rest[:1] in (["exec"], ["run"], ["dlx"])):
        valued, rest = _VALUED.get(name, "").split(), rest[name in _RUNNERS :]
        yield from _started([b for a, b in zip(["", *rest], rest, strict=False) if a not in valued], depth + 1)
    elif flag := next((f for f in (["-m"] if name.startswith("python") else ["-exec"]) if f in rest), None):
        yield from _started(rest[rest.index(flag) + 1 :], depth + 1)
