"""Put back a step that an edit drops from the middle of a line, such as `.strip()`, and keep the rest of that edit."""

import ast
from collections.abc import Iterator

from soma_action.analysis.source import Source, last_name


def restorations(before: Source, old: range, after: Source, new: range) -> Iterator[tuple[int, str]]:
    """Yield the number of one of the `new` lines, and its text with a call or a keyword argument of the `old` ones."""
    now = [each for each in _expressions(after, new) if each.lineno == each.end_lineno]
    calls = [each for each in now if isinstance(each, ast.Call)]
    kept = {*map(last_name, calls), *(keyword.arg for call in calls for keyword in call.keywords)}
    for call in (each for each in _expressions(before, old) if isinstance(each, ast.Call)):
        if last_name(call) not in kept:
            receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
            given = set(map(ast.dump, [*receiver, *call.args[:1]]))
            yield from (_replaced(after, each, call) for each in now if ast.dump(each) in given)
        for keyword in (each for each in call.keywords if each.arg and each.arg not in kept):
            for each in (each for each in calls if last_name(each) == last_name(call)):
                yield _replaced(after, each, ast.Call(each.func, each.args, [*each.keywords, keyword]))


def _expressions(source: Source, lines: range) -> Iterator[ast.expr]:
    nodes = ast.walk(source.tree) if source.tree else ()
    return (each for each in nodes if isinstance(each, ast.expr) and each.lineno in lines)


def _replaced(source: Source, node: ast.expr, by: ast.expr) -> tuple[int, str]:
    line = source.lines[node.lineno - 1].encode()  # columns count bytes
    return node.lineno, line[: node.col_offset].decode() + ast.unparse(by) + line[node.end_col_offset :].decode()
