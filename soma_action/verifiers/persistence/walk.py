"""Follow statements and expressions without running them. Both arms of a branch are taken, and a loop once an item."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from soma_action.analysis.scopes import FunctionNode
from soma_action.verifiers.persistence.things import (
    Constant,
    Decided,
    Instance,
    Record,
    Row,
    Thing,
    blend,
    escape,
    is_exact,
    join,
    origins_of,
    samples,
    text_of,
)
from soma_action.verifiers.persistence.world import TooLong, World

_MAX_STEPS = 20_000


class Walk(World, ABC):
    _steps = 0

    @abstractmethod
    def name(self, name: str) -> Thing: ...

    @abstractmethod
    def attribute(self, owner: Thing, name: str) -> Thing: ...

    @abstractmethod
    def set_attribute(self, owner: Thing, name: str, value: Thing) -> None: ...

    @abstractmethod
    def call(self, node: ast.Call) -> Thing: ...

    def block(self, statements: list[ast.stmt]) -> bool:
        """Return whether it is certain to leave before its end."""
        return any(self._statement(each) for each in statements)

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign(targets, value):
                result = self.value(value)
                for target in targets:
                    self._assign(target, result)
            case ast.AnnAssign(target, _, annotated) if annotated:
                self._assign(target, self.value(annotated))
            case ast.AugAssign(target, operator, value):
                self._assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as name, "pop"), [ast.Constant(str(key)), *_]) as call):
                holder = self.value(name)
                if isinstance(holder, Record) and holder.saved and (entry := holder.entries.get(key)):
                    holder.discarded[key] = replace(entry)
                self.value(call)
            case ast.Expr(value):
                self.value(value)
            case ast.Return(returned):
                self.frame.results.append(self.conditioned(self.value(returned)))
                self.frame.may_have_left = True
                return True
            case ast.Continue() | ast.Break():
                self.frame.may_have_left |= bool(self.frame.branches)
                return True
            case ast.Raise():
                return True
            case ast.If(test, body, otherwise):
                if (known := _truth(condition := self.value(test))) is not None:
                    return self.block(body if known else otherwise)
                with self.branch(condition):
                    return all([self.block(body), self.block(otherwise)])
            case ast.For(target, source, body, otherwise) | ast.AsyncFor(target, source, body, otherwise):
                self._each(target, self.value(source), lambda: self.block(body))
                self.block(otherwise)
            case ast.While(test, body):
                with self.branch(self.value(test)):
                    self.block(body)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._assign(item.optional_vars, self.value(item.context_expr))
                with self.branch() if any("suppress" in ast.unparse(each) for each in items) else nullcontext():
                    self.block(body)
            case ast.Try(body, handlers, otherwise, last) | ast.TryStar(body, handlers, otherwise, last):
                recovers = any(not isinstance(each.body[-1], ast.Raise) for each in handlers)
                with self.branch() if recovers else nullcontext():
                    self.block([*body, *otherwise])
                with self.branch():
                    for handler in handlers:
                        self.block(handler.body)
                self.block(last)
            case ast.Match(subject, cases):
                with self.branch(blend(self.value(subject))):
                    for case in cases:
                        self.block(case.body)
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        self.remove(self.value(target.value), self.value(target.slice))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                self.frame.variables[name] = self._closure(node)
        return False

    def remove(self, holder: Thing, index: Thing) -> None:
        if isinstance(holder, Record) and (entry := holder.entries.get(key := text_of(index) or "")):
            entry.read, entry.sure = entry.read or self.loading, False
            if self.is_sure:
                del holder.entries[key]
        elif isinstance(holder, Record) and text_of(index) is None:
            for entry in holder.entries.values():
                entry.sure = False

    def _closure(self, node: FunctionNode | ast.ClassDef | ast.Lambda) -> Thing:
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        return escape(*(value for name, value in self.frame.variables.items() if name in names))

    def _each(self, target: ast.expr, source: Thing, body: Callable[[], object]) -> None:
        with nullcontext() if is_exact(source) else self.branch(Thing(origins=set(source.origins))):
            for item in samples(source):
                self._assign(target, item, afresh=True)
                body()

    def _assign(self, target: ast.expr | None, value: Thing, *, afresh: bool = False) -> None:
        match target:
            case ast.Name(name):
                old = self.frame.variables.get(name) if self.frame.branches and not afresh else None
                value = value if afresh else self.conditioned(value)
                self.frame.variables[name] = join(old, value) if old else value
            case ast.Attribute(owner, name):
                self.set_attribute(self.value(owner), name, value)
            case ast.Subscript(holder, index):
                self.put(self.value(holder), self.value(index), value)
            case ast.Starred(inner):
                self._assign(inner, value, afresh=afresh)
            case ast.Tuple(targets) | ast.List(targets):
                is_plain = not any(isinstance(each, ast.Starred) for each in targets)
                row = value if isinstance(value, Row) and value.exact and is_plain else None
                if row and row.saved and len(row.items) != len(targets):
                    self.node = target
                    self.fault(f"{len(row.items)} values where {len(targets)} are unpacked", "length", raises=True)
                items = row.items if row and len(row.items) == len(targets) else [blend(value) for _ in targets]
                for each, item in zip(targets, items, strict=True):
                    self._assign(each, item, afresh=afresh)

    def value(self, node: ast.expr | None) -> Thing:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise TooLong
        match node:
            case None:
                return Constant(None)
            case ast.Constant(value):
                return Constant(value)
            case ast.Name(name):
                return self.frame.variables.get(name) or self.name(name)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name)
            case ast.Subscript(holder, index):
                found, at = self.value(holder), self.value(index)
                self.node = node
                return self.item(found, at)
            case ast.Call():
                return self.call(node)
            case ast.Await(inner):
                return self.value(inner)
            case ast.NamedExpr(target, inner):
                self._assign(target, result := self.value(inner))
                return result
            case ast.Dict(keys, values):
                record = Record()
                for key, each in zip(keys, values, strict=True):
                    if key:
                        self.put(record, self.value(key), self.value(each))
                    else:
                        self.merge(record, self.value(each))
                return record
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return self.row(items)
            case ast.ListComp(item, loops) | ast.SetComp(item, loops) | ast.GeneratorExp(item, loops):
                row = Row([])
                row.exact = self._comprehend(loops, lambda: row.items.append(self.conditioned(self.value(item))))
                return row
            case ast.DictComp(index, item, loops):
                made = Record()
                self._comprehend(loops, lambda: self.put(made, self.value(index), self.value(item)))
                return made
            case ast.IfExp(test, one, other):
                with self.branch(self.value(test)):
                    return self.conditioned(join(self.value(one), self.value(other)))
            case ast.BoolOp(_, [first, *rest]):
                result = self.value(first)
                with self.branch():
                    for each in rest:
                        result = join(result, self.value(each))
                return result
            case ast.UnaryOp(ast.Not(), inner):
                known = _truth(result := self.value(inner))
                return _about(result) if known is None else Decided(not known)
            case ast.Compare(left, [operator], [right]):
                return self._compare(node, self.value(left), operator, self.value(right))
            case ast.BinOp(left, operator, right):
                return self._combine(self.value(left), operator, self.value(right))
            case ast.JoinedStr(pieces):
                things = [self.value(each.value if isinstance(each, ast.FormattedValue) else each) for each in pieces]
                texts = [text for each in things if (text := text_of(each)) is not None]
                return Constant("".join(texts)) if len(texts) == len(things) else blend(*things)
            case ast.Lambda():
                return self._closure(node)
            case ast.Yield(yielded) | ast.YieldFrom(yielded):
                self.frame.results.append(blend(self.value(yielded)))
                return Thing()
        return blend(*(self.value(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)))

    def row(self, nodes: list[ast.expr]) -> Row:
        row = Row([])
        for node in nodes:
            if isinstance(node, ast.Starred):
                source = self.value(node.value)
                row.items += samples(source)
                row.exact = row.exact and is_exact(source)
            else:
                row.items.append(self.value(node))
        return row

    def _comprehend(self, loops: list[ast.comprehension], add: Callable[[], None]) -> bool:
        """Return whether it is known just which items are added."""
        if not loops:
            add()
            return True
        source, outer = self.value(loops[0].iter), dict(self.frame.variables)
        exact = [is_exact(source)]

        def body() -> None:
            tests = [self.value(each) for each in loops[0].ifs]
            if False not in (truths := [_truth(each) for each in tests]):
                with self.branch(*tests) if None in truths else nullcontext():
                    exact.append(self._comprehend(loops[1:], add) and None not in truths)

        self._each(loops[0].target, source, body)
        self.frame.variables = outer
        return all(exact)

    def _compare(self, node: ast.AST, left: Thing, operator: ast.cmpop, right: Thing) -> Thing:
        text, asks_in = text_of(left), isinstance(operator, ast.In | ast.NotIn)
        if asks_in and isinstance(right, Record) and text is not None:
            self.node = node
            return Thing(origins=origins_of(self.item(right, left, required=False)))
        texts = [text_of(each) for each in (right.items if isinstance(right, Row) and asks_in else [right])]
        can_tell = is_exact(right) if asks_in else isinstance(operator, ast.Eq | ast.NotEq)
        if can_tell and text is not None and None not in texts:
            return Decided((text in texts) == isinstance(operator, ast.In | ast.Eq))
        return _about(left, right)

    def _combine(self, left: Thing, operator: ast.operator, right: Thing) -> Thing:
        match left, operator, right:
            case Record(), ast.BitOr(), _:
                self.merge(merged := left.copy(), right)
                return merged
            case Row(), ast.Add() | ast.BitOr(), Row():
                return Row(left.items + right.items, left.exact and right.exact)
            case Constant(str(one)), ast.Add(), Constant(str(other)):
                return Constant(one + other)
        return blend(left, right)


def _truth(thing: Thing) -> bool | None:
    """Only a test of names is decided. Any other constant may be a default that a caller or a subclass replaces."""
    return thing.value if isinstance(thing, Decided) and isinstance(thing.value, bool) else None


def _about(*things: Thing) -> Thing:
    return Thing(origins=origins_of(*(each for each in things if not isinstance(each, Record | Instance))))
