"""Copies of `os` and `open` that no test can mock. Our hooks run inside tests, which count their mocks' calls."""

from __future__ import annotations

import builtins
import os as _os
import sys

TYPE_CHECKING = False
_Function, _Module = type(lambda: None), type(sys)


def _copy(module: object, **names: object) -> object:
    """The copy's functions look one another up in the copy."""
    original, copy = vars(module), _Module("_soma_copy")
    vars(copy).update(original, __name__=copy.__name__, **names)
    for name, value in original.items():
        if type(value) is _Function and value.__globals__ is original:
            twin = _Function(value.__code__, vars(copy), name, value.__defaults__, value.__closure__)
            twin.__kwdefaults__ = value.__kwdefaults__
            setattr(copy, name, twin)
    return copy


if TYPE_CHECKING:
    import os
else:
    os = _copy(_os)
    _generic = vars(_copy(sys.modules["genericpath"], os=os))
    os.path = _copy(_os.path, os=os, **{name: _generic[name] for name in _generic["__all__"]})
open = builtins.open

__all__ = ["open", "os"]
