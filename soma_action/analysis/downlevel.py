"""Respell the syntax of Python 3.15 so that 3.14 parses it, keeping every statement on its lines.

The result is only read, never run. It mentions the same names and makes the same calls as the original.
"""

from dataclasses import fields

import libcst as cst

_BLANK = cst.Module([])


def downlevel(text: str) -> str:
    """Return the text in older syntax, or unchanged if it is no Python at all."""
    try:
        return cst.parse_module(text).visit(_Older()).code
    except cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, RecursionError:
        return text


class _Older(cst.CSTTransformer):
    def leave_LazyImport(self, original_node: cst.LazyImport, updated_node: cst.LazyImport) -> cst.Import:
        return cst.Import(updated_node.names, updated_node.semicolon, updated_node.whitespace_after_import)

    def leave_LazyImportFrom(
        self, original_node: cst.LazyImportFrom, updated_node: cst.LazyImportFrom
    ) -> cst.ImportFrom:
        return cst.ImportFrom(**{each.name: getattr(updated_node, each.name) for each in fields(cst.ImportFrom)})

    def _unstarred[T: (cst.ListComp, cst.SetComp, cst.GeneratorExp)](self, original_node: T, updated_node: T) -> T:
        """`[*a for …]` becomes `[(*(a),) for …]`, which still differs from `[a for …]`."""
        if not isinstance(star := updated_node.elt, cst.StarredElement):
            return updated_node
        space = _BLANK.code_for_node(star.whitespace_before_value)
        return updated_node.with_changes(elt=cst.parse_expression(f"(*{space}({_BLANK.code_for_node(star.value)}),)"))

    leave_ListComp = leave_SetComp = leave_GeneratorExp = _unstarred

    def leave_StarredDictComp(
        self, original_node: cst.StarredDictComp, updated_node: cst.StarredDictComp
    ) -> cst.BaseExpression:
        shared = {name: getattr(updated_node, name) for name in ("value", "for_in", "lbrace", "rbrace", "lpar", "rpar")}
        return cst.DictComp(cst.Ellipsis(), **shared, whitespace_after_colon=updated_node.whitespace_before_value)

    def leave_MatchCase(self, original_node: cst.MatchCase, updated_node: cst.MatchCase) -> cst.MatchCase:
        return updated_node.with_changes(pattern=updated_node.pattern.visit(_Unsigned()))


class _Unsigned(cst.CSTTransformer):
    def leave_UnaryOperation(
        self, original_node: cst.UnaryOperation, updated_node: cst.UnaryOperation
    ) -> cst.BaseExpression:
        return updated_node.expression if isinstance(updated_node.operator, cst.Plus) else updated_node
