"""A script's structure, from tree-sitter's Bash grammar."""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode, SgRoot

from soma_action.rules.shell.limits import check_pipes
from soma_action.rules.shell.quoting import Word

_GROUPS = {"subshell": "subshell", "compound_statement": "group", "if_statement": "group", "while_statement": "loop"}


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    word: Word


class Node:
    """A command, data (words that are only expanded), for or function (their headers) has `words`.

    A group, subshell, loop or pipeline has `children`. A script with a syntax error has its text in `name`.
    """

    __slots__ = ("children", "kind", "name", "redirects", "words")

    def __init__(self, kind: str, children: list[Node] | None = None) -> None:
        self.kind, self.children, self.name = kind, children or [], ""
        self.words: list[Word] = []
        self.redirects: list[Redirect] = []


def parsed(outline: list[str], commands: list[Node]) -> tuple[Node, bool]:
    """Return the tree and whether it has an error. In `outline`, `cN` stands for `commands[N]`."""
    check_pipes(outline.count("|"))
    root = SgRoot(" ".join(outline) + "\n", "bash").root()
    errors: list[SgNode] = []
    tree = Node("group", _children(root, commands, errors))
    # What the grammar builds round an error is a guess, so then every command is taken by itself.
    return (Node("group", commands), True) if errors or root.kind() == "ERROR" else (tree, False)


def _flat(parent: SgNode) -> Iterator[tuple[str, SgNode]]:
    """Without recursion, as a list of n commands is n deep. It also undoes a redirection's hold on a whole list."""
    stack = parent.children()[::-1]
    while stack:
        kind = (node := stack.pop()).kind()
        if kind in _GROUPS or kind in ("command", "file_redirect", "ERROR") or not (inner := node.children()):
            yield kind, node
        else:
            stack += inner[::-1]


def _children(parent: SgNode, commands: list[Node], errors: list[SgNode]) -> list[Node]:
    pipelines: list[list[Node]] = []
    is_piped = False
    for kind, node in _flat(parent):
        text = "" if kind in _GROUPS else node.text()
        number = text.lstrip(">c")
        if kind in _GROUPS or (kind == "command" and number.isdigit()):
            child = commands[int(number)] if text else Node(_GROUPS[kind], _children(node, commands, errors))
            pipelines += [] if is_piped and pipelines else [[]]
            pipelines[-1].append(child)
        elif kind == "file_redirect" and number.isdigit() and pipelines and not commands[int(number)].words:
            pipelines[-1][-1].redirects += commands[int(number)].redirects
        elif kind != text:
            errors.append(node)
        is_piped = kind == "|"
    return [each[0] if len(each) == 1 else Node("pipeline", each) for each in pipelines]
