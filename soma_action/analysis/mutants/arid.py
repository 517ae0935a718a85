"""Mutants that a good test suite has no reason to kill, or that no test could."""

import re
from collections.abc import Sequence

import libcst as cst
from libcst.helpers import get_full_name_for_node

_LOGGING = re.compile(
    r"(.*\.)?_*((\w+_)?(log|logger|logging)|\w*Logger)\.(debug|info|warn|warning|error|exception|critical|fatal|log"
    r"|trace|success|isEnabledFor|getLogger|get_logger|getChild)|(.*\.)?_*(getLogger|get_logger|log|debug)",
    re.IGNORECASE,
)
_NOT_LOGGING = re.compile(r"((math|cmath|np|numpy|torch|tf|jnp|sympy|sp|xp)\.)?log")
_SLEEPING = re.compile(r"(.*\.)?_*(sleep|settimeout|setdefaulttimeout|timeout|move_on_after|fail_after)")
_CACHING = re.compile(r"(.*\.)?(lru_cache|alru_cache)")
_TYPING = re.compile(r"(.*\.)?(TypeVar|ParamSpec|TypeVarTuple|NewType|TypedDict|TypeAliasType|assert_never)")
_COMPLAINING = re.compile(r"(.*\.)?_*(warn|warn_explicit|deprecated|\w*(Error|Exception|Warning)|fail|error)")
_ARID_NAME = re.compile(
    r"(.*\.)?(__\w*(all|version|version_info|author|license|copyright|email|title|url|doc|slots|tracebackhide)__"
    r"|version|\w*timeout\w*|\w*cache_?(max_?)?size\w*|\w*sleep\w*)",
    re.IGNORECASE,
)
_ARID_KEYWORD = re.compile(r"\w*timeout\w*|\w*cache_?(max_?)?size|stacklevel|help|help_text|description|doc|epilog")
_MESSAGE_NAME = re.compile(r"(.*\.)?(\w+_)?(msg|message|errmsg|text)", re.IGNORECASE)
_TYPE_NAME = re.compile(r"_*[A-Z]\w*[a-z]\w*")
_GENERIC = re.compile(
    r"(t|typing\w*|(collections\.)?abc)\.\w+|[A-Z][a-z]+([A-Z][a-z]+)*|list|dict|set|frozenset|tuple|type"
)
_WORDING_CALL = re.compile(r"_|n?gettext\w*|(.*\.)?(dedent|format|join)|str|repr")
_INTERPRETER = re.compile(r"sys\.(platform|version_info|implementation)|os\.name|platform\.(system|python_impl)")
_CASELESS = re.compile(r"""['"](utf-?(8|16|32)(-sig|-?[lb]e)?|ascii|latin-?1|iso-8859-\d+|cp\d{3,4}|idna)['"]""", re.I)


def is_arid(ancestors: Sequence[cst.CSTNode], replacement: cst.CSTNode, *, complains: bool) -> bool:
    """Judge the replacement of the last of `ancestors`. `complains` says that a `raise` or a warning comes next."""
    node = ancestors[-1]
    chain = list(ancestors)
    if isinstance(node, cst.Call) and isinstance(replacement, cst.Call):
        chain += [argument for argument in node.args if not any(argument is kept for kept in replacement.args)][:1]
    elif isinstance(node, cst.Assign | cst.AnnAssign | cst.Expr) and isinstance(node.value, cst.Call):
        chain.append(node.value)  # dropping a logging call, or a logger, is no better than editing one
    return (
        _is_equivalent(chain, replacement)
        or _words_an_error(chain)
        or any(_is_arid_part(outer, inner, complains) for outer, inner in zip(chain, [*chain[1:], None], strict=True))
    )


def _words_an_error(chain: Sequence[cst.CSTNode]) -> bool:
    """Whatever is raised is an error, however it is named. Context handed on, as in `ctx=ctx`, only describes it."""
    steps = zip(chain, chain[1:], chain[2:], strict=False)
    return any(
        _is_wording(c) or (c.keyword and c.keyword.deep_equals(c.value))
        for a, b, c in steps
        if isinstance(a, cst.Raise) and isinstance(b, cst.Call) and isinstance(c, cst.Arg)
    )


def _is_arid_call(name: str) -> bool:
    is_logging = _LOGGING.fullmatch(name) and not _NOT_LOGGING.fullmatch(name)
    return bool(is_logging or _SLEEPING.fullmatch(name) or _CACHING.fullmatch(name) or _TYPING.fullmatch(name))


def _is_arid_part(outer: cst.CSTNode, inner: cst.CSTNode | None, complains: bool) -> bool:
    match outer:
        case cst.Annotation() | cst.TypeParameters() | cst.Assert():
            return True
        case cst.If(test=cst.Call(func=function)):
            return _name(function).endswith(".isEnabledFor")
        case cst.Comparison(left=left) | cst.Call(func=left) if _INTERPRETER.match(_name(left)):
            return True
        case cst.Call(func=function, args=arguments):
            name = _name(function)
            is_cast_type = name.rpartition(".")[2] == "cast" and len(arguments) == 2 and inner is arguments[0]
            return _is_arid_call(name) or is_cast_type or (bool(_COMPLAINING.fullmatch(name)) and _is_wording(inner))
        case cst.Arg(keyword=cst.Name(value=name)) | cst.Param(name=cst.Name(value=name)):
            return bool(_ARID_KEYWORD.fullmatch(name))
        case (
            cst.Assign(targets=[cst.AssignTarget(target=target), *_])
            | cst.AnnAssign(target=target)
            | cst.AugAssign(target=target)
        ):
            name = _name(target) if isinstance(target, cst.Name | cst.Attribute) else ""
            is_setting = bool(_ARID_NAME.fullmatch(name)) and (name.endswith("__") or _is_literal(outer.value))
            is_alias = bool(_TYPE_NAME.fullmatch(name)) and _is_type(outer.value)
            return (
                is_setting
                or is_alias
                or (complains and bool(_MESSAGE_NAME.fullmatch(name)) and _is_wording(outer.value))
            )
    return False


def _is_wording(node: cst.CSTNode | None) -> bool:
    match node:
        case cst.Arg(value=value):
            return _is_wording(value)
        case cst.BinaryOperation(left=left, operator=cst.Add() | cst.Modulo(), right=right):
            return _is_wording(left) or _is_wording(right)
        case cst.List(elements=[only]):
            return _is_wording(only.value)
        case cst.IfExp(body=body, orelse=orelse):
            return _is_wording(body) and _is_wording(orelse)
        case cst.Call(func=cst.Attribute(value=value)) if _is_wording(value):
            return True
        case cst.Call(func=function):
            return bool(_WORDING_CALL.fullmatch(_name(function)))
        case cst.Name() | cst.Attribute():
            return bool(_MESSAGE_NAME.fullmatch(_name(node)))
    return isinstance(node, cst.BaseString)


def _is_type(node: cst.CSTNode | None) -> bool:
    """Tell `Union[int, str]` or `list[str] | None`, which are annotations under a name."""
    match node:
        case cst.BinaryOperation(left=left, operator=cst.BitOr(), right=right):
            return any(_is_type(side) or _name(side) in ("None", "str", "bytes", "int") for side in (left, right))
        case cst.Subscript(value=value):
            return bool(_GENERIC.fullmatch(_name(value)))
    return False


def _is_literal(node: cst.CSTNode | None) -> bool:
    match node:
        case cst.BinaryOperation(left=left, right=right):
            return _is_literal(left) and _is_literal(right)
        case cst.Tuple(elements=elements):
            return all(_is_literal(element.value) for element in elements)
    return isinstance(node, cst.BaseNumber | cst.SimpleString)


def _is_equivalent(chain: Sequence[cst.CSTNode], replacement: cst.CSTNode) -> bool:
    match chain, replacement:
        case [*_, cst.Call(func=cst.Name(value="float")), cst.Arg(), cst.SimpleString(value=old)], cst.SimpleString(
            value=new
        ):
            return old.lower() == new.lower()
        case [*_, cst.SimpleString(value=old)], cst.SimpleString(value=new):
            return old.lower() == new.lower() and bool(_CASELESS.fullmatch(old))
        case [*_, cst.Assign(value=cst.Name(value="False")) | cst.AnnAssign(value=cst.Name(value="False"))], _:
            return True  # to None, which a flag's readers take alike; the mutant that makes it True remains
        case [*_, cst.AnnAssign(target=cst.Name(), value=cst.Name(value="None"))], _:
            return True  # a declaration, whose None is a placeholder
        case [*_, cst.Call(func=function, args=old_arguments), cst.Arg() as argument], cst.Call(args=arguments):
            if len(arguments) == len(old_arguments):
                return isinstance(argument.value, cst.Name) and argument.value.value == "False"
            return _is_default(_name(function).rpartition(".")[2], old_arguments, argument)
    return False


def _is_default(function: str, arguments: Sequence[cst.Arg], argument: cst.Arg) -> bool:
    """Tell an argument that only spells out what a built-in does anyway."""
    position = next(index for index, each in enumerate(arguments) if each is argument)
    match function, position, len(arguments), argument.value:
        case ("get", 1, 2, cst.Name(value="None")) | ("range", 0, 2, cst.Integer(value="0")):
            return True
        case "open", 1, _, cst.SimpleString(value='"r"' | "'r'"):
            return all(each.keyword for each in arguments[2:])
        case "encode" | "decode", 0, _, cst.SimpleString(value=value):
            return value[1:-1].lower() in ("utf-8", "utf8") and all(each.keyword for each in arguments[1:])
    return False


def _name(node: cst.CSTNode) -> str:
    return get_full_name_for_node(node) or ""
