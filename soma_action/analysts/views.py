"""Make each analyst's view. The spec view is built from names alone, and the code view without the plan."""

import ast

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import Touched, Version, touched_definitions
from soma_action.analysis.scopes import FunctionNode
from soma_action.model.report import Report
from soma_action.model.views import CodeView, Declaration, Excerpt, Observation, Run, SpecView


def spec_view(change: Change, plan: str) -> SpecView:
    touched = touched_definitions(change)
    tests = (each for each in touched if each.after and _is_test(change, each))
    return SpecView(
        plan=plan,
        paths=_paths(change),
        declarations=tuple(_declaration(each) for each in touched if not _is_test(change, each)),
        tests=tuple(f"{each.path}::{each.name}" for each in tests if each.name.rpartition(".")[2].startswith("test")),
    )


def code_view(change: Change, report: Report) -> CodeView:
    mutants: dict[str, list[Run]] = {}
    for each in report.mutation.mutants:
        run = Run(id=each.id, line=each.line, operator=each.operator, status=each.status)
        mutants.setdefault(each.symbol, []).append(run)
    touched = sorted(touched_definitions(change), key=lambda each: _is_test(change, each))
    return CodeView(
        paths=_paths(change),
        excerpts=tuple(
            Excerpt(
                symbol=each.symbol,
                path=each.path,
                source=_source(each.after),
                passing_tests=report.passing_tests.get(each.symbol, ()),
                mutants=tuple(mutants.get(each.symbol, ())),
            )
            for each in touched
        ),
        findings=tuple(
            Observation(check=f.check, category=f.category, level=f.level, symbol=f.symbol, message=f.message)
            for f in report.findings
            if f.check != "spec"
        ),
        completed=tuple(check for check in report.completed if check != "spec"),
        tests=report.tests,
        ran_in_ci=report.ran_in_ci,
    )


def _paths(change: Change) -> tuple[str, ...]:
    return tuple(sorted({path for file in change.files for path in (file.base, file.head) if path}))


def _is_test(change: Change, touched: Touched) -> bool:
    return (change.head if touched.after else change.base).role(touched.path) == "test"


def _source(version: Version | None) -> str:
    """A class's changed methods have excerpts of their own."""
    if not version:
        return ""
    return version.text if isinstance(version.node, FunctionNode) else version.text.partition("    def ")[0]


def _declaration(touched: Touched) -> Declaration:
    before, after = (version.node if version else None for version in (touched.before, touched.after))
    return Declaration(
        symbol=touched.symbol,
        path=touched.path,
        before=_signature(before) if before else None,
        after=_signature(after) if after else None,
        new_attributes=tuple(sorted(_attributes(after) - _attributes(before))),
        methods=tuple(each.name for each in after.body if isinstance(each, FunctionNode))
        if isinstance(after, ast.ClassDef)
        else (),
    )


def _signature(node: FunctionNode | ast.ClassDef) -> str:
    """Only names are copied. A decorator, a base class's argument or an annotation's can hold any value."""
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}"
    args = node.args
    positional = [*args.posonlyargs, *args.args]
    optional = {*positional[len(positional) - len(args.defaults) :]}
    optional.update(arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if default)

    def spelt(arguments: list[ast.arg], stars: str = "") -> list[str]:
        return [f"{stars}{each.arg}{_type(each.annotation, ': ')}{'=...' * (each in optional)}" for each in arguments]

    parts = [*spelt(args.posonlyargs), *["/"] * bool(args.posonlyargs), *spelt(args.args)]
    parts += spelt([args.vararg], "*") if args.vararg else ["*"] * bool(args.kwonlyargs)
    parts += [*spelt(args.kwonlyargs), *spelt([args.kwarg] if args.kwarg else [], "**")]
    kind = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    return f"{kind} {node.name}({', '.join(parts)}){_type(node.returns, ' -> ')}"


def _type(annotation: ast.expr | None, lead: str) -> str:
    if not annotation:
        return ""
    has_value = any(isinstance(each, ast.Constant) and each.value not in (None, ...) for each in ast.walk(annotation))
    return lead + ("..." if has_value else ast.unparse(annotation))


def _attributes(node: ast.AST | None) -> set[str]:
    if not isinstance(node, ast.ClassDef):
        return set()
    fields = {
        each.target.id for each in node.body if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)
    }
    stored = (each for each in ast.walk(node) if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store))
    return fields | {each.attr for each in stored if isinstance(each.value, ast.Name) and each.value.id == "self"}
