"""Which attributes a class has, and which of them are state that ought to outlive a save."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from soma_action.analysis.classes import Class
from soma_action.analysis.project import External
from soma_action.analysis.scopes import Binding, FunctionNode, Scope, parameters
from soma_action.analysis.source import last_name

MUTATORS = {"append", "appendleft", "add", "extend", "insert", "update", "setdefault"}
CONSTRUCTORS = {"__init__", "__post_init__", "__attrs_post_init__", "__new__"}
_WORKING_DUNDERS = {"__call__", "__setitem__", "__delitem__", "__iadd__"}
_RECORD_DECORATORS = {"dataclass", "define", "frozen", "mutable", "s", "attrs"}
_RECORD_BASES = {"NamedTuple", "BaseModel", "Struct"}
_FIELD_MAKERS = {"field", "Field", "ib", "attrib"}
_TRANSIENT = re.compile(
    r"\b(r?lock|mutex|semaphore|cond|condition|cache|cached|memo|memoized|lazy|log|logger|handle|handler|fh|fd|fp(?!s)"
    r"|sock|socket|conn|connection|cursor|session|client|pool|executor|thread|loop|stream|callback|callable|hook"
    r"|listener|observer|subscriber|func|fn|factory|dirty|modified flag|closed|loaded|initiali[sz]ed|tmp|temp"
    r"|transient|weakref|weak|parent|ctx|context|clock|timer|io|verbose|debug|serializer)(e?s)?\b|^on "
)
_HANDLE_TYPES = {"open", "Event", "Queue", "Process", "Popen", "compile", "local", "ref", "connect"}
_METADATA = re.compile(
    r"\b(version|schema|format|magic|checksum|generator|comment)\b|^(v|type|kind|class|cls|tag)$"
    r"|\b(saved|exported|written|generated|dumped)\b"
)


def words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z\d]+", name)).lower()


def is_transient(name: str) -> bool:
    """The last word says what a thing is: `session_id` is data, and `http_session` is not."""
    text = words(name)
    return any(
        found.end() == len(text) or found[0].startswith(("cache", "memo", "lazy", "tmp", "on "))
        for found in _TRANSIENT.finditer(text)
    )


def is_metadata(name: str) -> bool:
    return bool(_METADATA.search(words(name)))


def member(cls: Class, name: str, after: Class | None = None) -> list[Binding]:
    """Return the nearest definitions of a name. Unlike `Class.find`, this looks through decorators."""
    family = cls.family
    for each in family[family.index(after) + 1 if after in family else 0 :]:
        if found := [binding for binding in each.scope.bindings.get(name, []) if not binding.is_declaration]:
            return found
    return []


def decorators(node: ast.AST) -> set[str]:
    return set(map(last_name, getattr(node, "decorator_list", [])))


def takes_argument(field: Binding) -> bool:
    keywords = field.value.keywords if isinstance(field.value, ast.Call) else []
    return not any(each.arg == "init" and ast.unparse(each.value) == "False" for each in keywords)


class State:
    def __init__(self, cls: Class) -> None:
        self.cls = cls

    @cached_property
    def fields(self) -> dict[str, Binding]:
        """The fields of a dataclass, an attrs class, a named tuple or the like, in order."""
        by_base = any(
            isinstance(each, External) and each.dotted.rpartition(".")[2] in _RECORD_BASES for each in self.cls.lineage
        )
        return {
            name: binding
            for each in reversed(self.cls.family)
            if by_base or decorators(each.node) & _RECORD_DECORATORS
            for name, (binding, *_) in each.scope.bindings.items()
            if _is_field(binding)
        }

    @cached_property
    def writes(self) -> dict[str, list[tuple[Scope, ast.AST]]]:
        """The statements of its methods that set or fill each attribute."""
        found: dict[str, list[tuple[Scope, ast.AST]]] = {}
        for method in self._methods():
            for node, statement in method.nodes:
                if name := _written(node):
                    found.setdefault(name, []).append((method, statement))
        return {name: each for name, each in found.items() if not (self._is_method(name) or self.cls.is_managed(name))}

    @cached_property
    def names(self) -> list[str]:
        return list(self.fields | self.writes)

    @cached_property
    def arguments(self) -> set[str]:
        return {each.arg for method in self._methods() if _name(method) in CONSTRUCTORS for each in _parameters(method)}

    def is_stepped(self, name: str) -> bool:
        """Whether a method builds on its old value, as on a counter's."""
        later = ((method, each) for method, each in self.writes.get(name, []) if _name(method) not in CONSTRUCTORS)
        return any(_steps(each, name) or name in _sources(method, each) for method, each in later)

    def is_disposable(self, name: str) -> bool:
        """Whether it is a lock, a cache, a handle or the like, by its name, its type or its value."""
        statements = [statement for _, statement in self.writes.get(name, [])]
        statements += [self.fields[name].statement] if name in self.fields else []
        types = [each.annotation for each in statements if isinstance(each, ast.AnnAssign)]
        for method, statement in self.writes.get(name, []):
            match getattr(statement, "value", None):
                case ast.Name(source) | ast.BoolOp(_, [ast.Name(source), *_]):
                    types += [each.annotation for each in _parameters(method) if each.arg == source and each.annotation]
        kinds = [word for each in types for word in re.findall(r"\w+", ast.unparse(each))]
        for statement in statements:
            for node in ast.walk(statement):
                if isinstance(node, ast.keyword) and node.arg in ("default_factory", "factory"):
                    kinds.append(last_name(node.value))
                elif isinstance(node, ast.keyword) and node.arg in ("compare", "eq"):
                    kinds += ["transient"] if ast.unparse(node.value) == "False" else []
                elif isinstance(node, ast.Call):
                    kinds.append(last_name(node))
        return is_transient(name) or name in self._called or any(k in _HANDLE_TYPES or is_transient(k) for k in kinds)

    def is_argument(self, name: str) -> bool:
        """Whether the constructor's caller chooses it."""
        if name in self.fields and takes_argument(self.fields[name]):
            return True
        writes = self.writes.get(name, [])
        return any(_name(method) in CONSTRUCTORS and _uses_argument(method, each) for method, each in writes)

    def is_parameter(self, name: str) -> bool:
        """Whether the constructor takes it under its own name, and does not work it out from another argument."""
        takes = {each.arg for method, _ in self.writes.get(name, []) for each in _parameters(method)}
        return self.is_argument(name) and (name in self.fields or not takes.isdisjoint((name, name.lstrip("_"))))

    def is_altered(self, name: str) -> bool:
        """Whether a method gives it a value that the other attributes do not decide."""
        later = [(method, each) for method, each in self.writes.get(name, []) if _name(method) not in CONSTRUCTORS]
        return not self.is_derived(name) and any(
            _uses_argument(method, statement) or _steps(statement, name) or not name.startswith("_")
            for method, statement in later
            if not _name(method).startswith("__") or _name(method) in _WORKING_DUNDERS
        )

    def is_derived(self, name: str) -> bool:
        """Whether a method works it out from other attributes, or fills it when it is first asked for."""
        for method, statement in self.writes.get(name, []):
            if _name(method) in CONSTRUCTORS:
                continue
            tests = [node.test for node, _ in method.nodes if isinstance(node, ast.If) and statement in node.body]
            returns = [node for node, _ in method.nodes if isinstance(node, ast.Return)]
            if any(name in _read(each) for each in tests) and any(name in _read(each) for each in returns):
                return True
            is_computed = isinstance(statement, ast.Assign | ast.AnnAssign) and not _steps(statement, name)
            if is_computed and not _uses_argument(method, statement) and _sources(method, statement) - {name}:
                return True
        return False

    @cached_property
    def _called(self) -> set[str]:
        calls = [node for method in self._methods() for node, _ in method.nodes if isinstance(node, ast.Call)]
        return {_own(call.func) for call in calls}

    def _is_method(self, name: str) -> bool:
        return name == "__dict__" or any(isinstance(each.node, FunctionNode) for each in member(self.cls, name))

    def _methods(self) -> Iterator[Scope]:
        """Leave out the constructors that one further down replaces and never calls."""
        nodes = ((each.scope, node) for each in reversed(self.cls.family) for node, _ in each.scope.nodes)
        methods = [scope.child(node) for scope, node in nodes if isinstance(node, FunctionNode)]
        starts = [each for each in methods if _name(each) == "__init__"]
        alone = (n for n, each in enumerate(starts) if all(last_name(node) != "__init__" for node, _ in each.nodes))
        replaced = starts[: max(alone, default=0)]
        return (each for each in methods if each not in replaced)


def _is_field(binding: Binding) -> bool:
    if isinstance(binding.statement, ast.AnnAssign):
        return not re.search("ClassVar|KW_ONLY", ast.unparse(binding.statement.annotation))
    return isinstance(binding.value, ast.Call) and last_name(binding.value) in _FIELD_MAKERS


def _own(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ast.Name("self"), name):
            return name
    return ""


def _written(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ctx=ast.Store()):
            return _own(node)
        case ast.Subscript(inner, _, ast.Store()):
            return _own(inner)
        case ast.Call(ast.Attribute(inner, method)) if method in MUTATORS:
            return _own(inner)
        case ast.Call(_, [ast.Name("self"), ast.Constant(str(name)), _]) if "setattr" in last_name(node):
            return name
    return ""


def _read(node: ast.AST) -> set[str]:
    return {_own(each) for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Load)} - {""}


def _steps(statement: ast.AST, name: str) -> bool:
    """Whether its new value builds on its old one."""
    return isinstance(statement, ast.AugAssign) or name in _read(statement)


def _feeders(method: Scope, statement: ast.AST) -> list[ast.AST]:
    """Return a statement with the parameters and the expressions that give its variables their values."""
    found = [statement]
    for each in found:
        for name in sorted({node.id for node in ast.walk(each) if isinstance(node, ast.Name)} - {"self"}):
            for binding in method.bindings.get(name, []):
                made = binding.statement
                source = (
                    made.iter if isinstance(made, ast.For) else made.value if isinstance(made, ast.Assign) else None
                )
                source = source or binding.value
                feeder = binding.node if isinstance(binding.node, ast.arg) else source
                if feeder and feeder not in found:
                    found.append(feeder)
    return found


def _uses_argument(method: Scope, statement: ast.AST) -> bool:
    return any(isinstance(each, ast.arg) for each in _feeders(method, statement))


def _sources(method: Scope, statement: ast.AST) -> set[str]:
    return {name for each in _feeders(method, statement) for name in _read(each)}


def _parameters(method: Scope) -> list[ast.arg]:
    return parameters(method.node.args) if isinstance(method.node, FunctionNode) else []


def _name(method: Scope) -> str:
    return getattr(method.node, "name", "")
