"""What a callable accepts, whether a call fits it, and whether a new version accepts less."""

import ast
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

MOVED = "is at another position"


class Parameter(Struct, frozen=True):
    name: str
    required: bool
    by_position: bool = True
    by_keyword: bool = True


class Signature(Struct, frozen=True):
    parameters: tuple[Parameter, ...] = ()
    more_positions: bool = False
    """It has `*args`."""
    more_keywords: bool = False
    """It has `**kwargs`."""
    lacks_self: bool = False
    """It is a method with no parameter for its object, so that no call fits."""

    @staticmethod
    def of(arguments: ast.arguments) -> Signature:
        positional = [*arguments.posonlyargs, *arguments.args]
        required = len(positional) - len(arguments.defaults)
        first = [Parameter(a.arg, n < required, by_keyword=a in arguments.args) for n, a in enumerate(positional)]
        keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        rest = [Parameter(a.arg, default is None, by_position=False) for a, default in keywords]
        return Signature((*first, *rest), bool(arguments.vararg), bool(arguments.kwarg))

    def bound(self) -> Signature:
        """Return the signature that is left once the first argument is supplied."""
        if self.positional:
            return replace(self, parameters=self.parameters[1:])
        return replace(self, lacks_self=not self.more_positions)

    @property
    def positional(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.by_position]

    @property
    def keywords(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.by_keyword]

    def __str__(self) -> str:
        def spell(parameters: Iterable[Parameter]) -> list[str]:
            return [each.name if each.required else f"{each.name}=..." for each in parameters]

        only = spell(each for each in self.parameters if not each.by_keyword)
        either = spell(each for each in self.parameters if each.by_keyword and each.by_position)
        named = spell(each for each in self.parameters if not each.by_position)
        star = ["*args"] if self.more_positions else ["*"] if named else []
        parts = [*only, *(["/"] if only else []), *either, *star, *named, *(["**kwargs"] if self.more_keywords else [])]
        return f"({', '.join(parts)})"

    def misfit(self, call: ast.Call) -> str | None:
        """Say why the call raises TypeError whatever its starred arguments hold, or return None."""
        count = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        named = [keyword.arg for keyword in call.keywords if keyword.arg]
        filled = self.positional[:count]
        if self.lacks_self:
            return "passes the object itself, for which there is no `self` parameter"
        if count > len(self.positional) and not self.more_positions:
            return f"passes {count} positional argument{'s' * (count != 1)}, {count - len(self.positional)} too many"
        if not self.more_keywords and (unknown := [name for name in named if name not in self.keywords]):
            return f"passes {listed(unknown)} by keyword, which is not accepted"
        if twice := [name for name in named if name in filled and name in self.keywords]:
            return f"passes {listed(twice)} both by position and by keyword"
        if count < len(call.args) or len(named) < len(call.keywords):
            return None
        given = {*filled, *(name for name in named if name in self.keywords)}
        missing = [each.name for each in self.parameters if each.required and each.name not in given]
        return f"lacks {listed(missing)}" if missing else None

    def narrowings(self, new: Signature) -> dict[str, str]:
        """Say, by parameter, how `new` refuses or misreads calls that this signature takes."""
        found = {old.name: how for old in self.parameters if (how := self._narrowing(old, new))}
        known = {each.name for each in self.parameters if each.required}
        for each in new.parameters:
            if each.required and each.name not in known and not self._renamed_to(each, new):
                found.setdefault(each.name, "is now required")
        if self.more_positions and not new.more_positions:
            found["*args"] = "is gone"
        if self.more_keywords and not new.more_keywords:
            found["**kwargs"] = "is gone"
        return found | ({"self": "is gone"} if new.lacks_self and not self.lacks_self else {})

    def _narrowing(self, old: Parameter, new: Signature) -> str | None:
        kept = any(each.name == old.name for each in new.parameters)
        heir = new.positional[self.positional.index(old.name) :][:1] if old.by_position else []
        if old.by_keyword and not kept and heir and heir[0] not in self.keywords:
            return f"is replaced by `{heir[0]}`"
        if old.by_keyword and old.name not in new.keywords and (kept or not new.more_keywords):
            return "is now positional-only" if kept else "is gone"
        if not old.by_position:
            return None
        index = self.positional.index(old.name)
        if old.name in new.positional:
            return MOVED if new.positional.index(old.name) != index else None
        if index < len(new.positional) and not old.by_keyword:
            return None
        if index >= len(new.positional) and new.more_positions and not kept:
            return None
        return "is now keyword-only" if kept else "is gone"

    def _renamed_to(self, parameter: Parameter, new: Signature) -> bool:
        """Whether a new parameter has the position of an old required one."""
        if not parameter.by_position or (index := new.positional.index(parameter.name)) >= len(self.positional):
            return False
        return self.parameters[index].required and self.positional[index] not in new.positional


def listed(names: Iterable[str]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last
