"""Respell the syntax of Python 3.12 to 3.14 so that 3.11 parses it, keeping every statement on its lines.

The result is only read, never run. It mentions the same names and makes the same calls as the original.
"""

from typing import cast

import libcst as cst

_BLANK = cst.Module([])


def downlevel(text: str) -> str:
    """Return the text in older syntax, or unchanged if it is no Python at all."""
    try:
        module = cst.parse_module(text)
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, RecursionError):
        return text
    older = _Older()
    code = module.visit(older).code
    # Type parameters lose their own scope, so they are bound where that moves no line.
    return code + "".join(f"\n{name} = ..." for name in sorted(older.type_parameters)) + "\n"


def _breaks(*nodes: cst.CSTNode | None) -> int:
    return sum(_BLANK.code_for_node(node).count("\n") for node in nodes if node)


def _padding(lines: int) -> cst.SimpleWhitespace:
    return cst.SimpleWhitespace(" \\\n" * lines)


class _Older(cst.CSTTransformer):
    def __init__(self) -> None:
        self.type_parameters: set[str] = set()

    def visit_TypeParam(self, node: cst.TypeParam) -> None:
        self.type_parameters.add(node.param.name.value)

    def leave_FunctionDef(self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef) -> cst.FunctionDef:
        padding = _padding(_breaks(original_node.type_parameters))
        return updated_node.with_changes(type_parameters=None, whitespace_after_name=padding)

    def leave_ClassDef(self, original_node: cst.ClassDef, updated_node: cst.ClassDef) -> cst.ClassDef:
        padding = _padding(_breaks(original_node.type_parameters))
        return updated_node.with_changes(type_parameters=None, whitespace_after_name=padding)

    def leave_TypeAlias(self, original_node: cst.TypeAlias, updated_node: cst.TypeAlias) -> cst.Assign:
        """The value is evaluated lazily and serves annotations, so only the name is kept."""
        target = cst.AssignTarget(updated_node.name, whitespace_after_equal=_padding(_breaks(original_node)))
        return cst.Assign([target], cst.Ellipsis(), updated_node.semicolon)

    def leave_ExceptHandler(
        self, original_node: cst.ExceptHandler, updated_node: cst.ExceptHandler
    ) -> cst.ExceptHandler:
        return updated_node.with_changes(type=_bracketed(updated_node.type))

    def leave_ExceptStarHandler(
        self, original_node: cst.ExceptStarHandler, updated_node: cst.ExceptStarHandler
    ) -> cst.ExceptStarHandler:
        return updated_node.with_changes(type=_bracketed(updated_node.type))

    def on_visit(self, node: cst.CSTNode) -> bool:
        # The parts of a concatenation must stay strings until the whole of it is replaced.
        return not isinstance(node, cst.ConcatenatedString) and super().on_visit(node)

    def leave_FormattedString(self, original_node: cst.BaseString, updated_node: cst.BaseString) -> cst.BaseExpression:
        """Turn a string with fields into a tuple of its text and its fields."""
        parts = [f"({_BLANK.code_for_node(cast(cst.CSTNode, part.visit(self)))})" for part in _pieces(original_node)]
        if isinstance(original_node, cst.ConcatenatedString) and all(
            isinstance(piece, cst.SimpleString) for piece in _pieces(original_node)
        ):
            return original_node
        inner = ",".join(parts) or "''"
        return cst.parse_expression(f"({inner}," + "\n" * (_breaks(original_node) - inner.count("\n")) + ")")

    leave_TemplatedString = leave_ConcatenatedString = leave_FormattedString


def _pieces(node: cst.CSTNode) -> list[cst.BaseExpression]:
    match node:
        case cst.SimpleString():
            return [node]
        case cst.ConcatenatedString():
            return _pieces(node.left) + _pieces(node.right)
        case cst.FormattedString() | cst.TemplatedString():
            return [piece for part in node.parts for piece in _pieces(part)]
        case cst.FormattedStringText() | cst.TemplatedStringText():
            return [cst.SimpleString(repr(node.value))]
        case cst.FormattedStringExpression() | cst.TemplatedStringExpression():
            return [node.expression, *(piece for part in node.format_spec or () for piece in _pieces(part))]
    return []


def _bracketed(types: cst.BaseExpression | None) -> cst.BaseExpression | None:
    if isinstance(types, cst.Tuple) and not types.lpar:
        return types.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return types
