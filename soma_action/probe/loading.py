"""Change what imports load, without touching a file: mutated source, the base's checkout, and no stray bytecode."""

from __future__ import annotations

import builtins
import sys

from .request import Request
from .targets import Targets, is_installed
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from typing import Any

FUTURE_FLAGS = 0x1FE0000
_machinery: Any = sys.modules["_frozen_importlib_external"]
_real_cache_path = _machinery.cache_from_source
_real_compile = builtins.compile


class Loading:
    def __init__(self) -> None:
        self.before_target: Callable[[], None] = lambda: None
        """Called when a target is about to be imported."""
        self._keeps_bytecode_apart = False

    def install(self, request: Request, targets: Targets) -> None:
        self._request, self._targets = request, targets
        _machinery.cache_from_source = self._cache_path
        if self._request.sources or self._request.trial:  # a control differs from its mutant in nothing else
            builtins.compile = self._compile
        if self._request.base and self not in sys.meta_path:  # a fork has inherited both
            sys.path[:] = [self._in_base(entry) for entry in sys.path]
            sys.meta_path.insert(0, self)

    def keep_bytecode(self, wanted: bool) -> None:
        """Under PYTHONDONTWRITEBYTECODE each cold trial would compile the same files. They share ours, to collect."""
        if sys.flags.dont_write_bytecode and wanted != self._keeps_bytecode_apart:
            sys.dont_write_bytecode, self._keeps_bytecode_apart = not wanted, wanted

    def replaces(self, filename: str) -> bool:
        return self._targets.locate(filename) in self._request.sources

    def cache_folder(self, filename: str) -> str | None:
        """Return where a file's bytecode goes if not beside it: the work tree gets no new `__pycache__`."""
        folder = filename.rpartition("/")[0]
        is_new = self._is_in_work_tree(folder) and not os.path.isdir(f"{folder}/__pycache__")
        return f"{self._request.scratch}/__pycache__{folder}" if is_new or self._keeps_bytecode_apart else None

    def _cache_path(self, path: Any, *args: Any, **kwargs: Any) -> Any:
        filename = os.fspath(path)
        if self._targets.locate(filename):
            self.before_target()
        if self.replaces(filename):
            raise NotImplementedError  # how importlib is told to neither read nor write bytecode
        usual = _real_cache_path(path, *args, **kwargs)
        folder = None if self._keeps_bytecode_apart and os.path.exists(usual) else self.cache_folder(filename)
        return f"{folder}/{usual.rpartition('/')[2]}" if folder else usual

    def _compile(
        self,
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Every loader ends here: importlib, runpy, pytest's assertion rewriter and instrumenting import hooks."""
        path = self._targets.locate(os.fsdecode(filename)) if isinstance(source, (bytes, str)) else None
        if path in self._request.sources:
            own = self._request.targets[path][2]
            if source == (own if isinstance(source, bytes) else _machinery.decode_source(own)):
                source = self._request.sources[path]
                self._request.note("loaded", self._request.targets[path][0])
        if not dont_inherit:
            flags |= sys._getframe(1).f_code.co_flags & FUTURE_FLAGS
        return _real_compile(source, filename, mode, flags, True, *args, **kwargs)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        """An editable install points into the work tree by whatever means; turn each answer towards the base."""
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        found = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next((spec for spec in found if spec), None)
        if not spec or not spec.origin or not spec.has_location or self._in_base(spec.origin) == spec.origin:
            return spec
        origin = self._in_base(spec.origin)
        for candidate in (origin, f"{origin[:-3]}/__init__.py", f"{origin.rpartition('/')[0]}.py"):
            stem = candidate.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]
            if os.path.exists(candidate) and (candidate == origin or stem == name.rpartition(".")[2]):
                return _machinery.spec_from_file_location(name, candidate)  # type: ignore[no-any-return]
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def _in_base(self, path: str) -> str:
        real = os.path.realpath(path) if path.startswith("/") and not path.startswith(self._request.base) else ""
        return self._request.base + real[len(self._request.root) :] if self._is_in_work_tree(real) else path

    def _is_in_work_tree(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._request.root}/") and not is_installed(f"{path}/")
