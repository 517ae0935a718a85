"""One side of the change, with the indexes that this check reads it through."""

import re
from functools import cache

from soma_action.analysis.classes import Class
from soma_action.analysis.layout import Module
from soma_action.analysis.mentions import stem
from soma_action.analysis.project import Project
from soma_action.analysis.roles import is_named_as_test
from soma_action.analysis.scopes import Scope
from soma_action.analysis.snapshot import Snapshot
from soma_action.analysis.values import Resolver


class Side:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.project = Project.of(snapshot)
        self.resolver = Resolver(self.project)
        self.mentions = self.project.mentions
        self.descendants = cache(self._descendants)

    def scope(self, path: str) -> Scope:
        return self.project.namespace(path).scope

    def module(self, path: str) -> Module:
        return self.project.layout.module_at(path)

    def symbol(self, path: str, qualname: str) -> str:
        return f"{self.snapshot.module_name(path)}.{qualname}".rstrip(".")

    def classes(self, path: str) -> list[Class]:
        return [self.resolver.class_of(scope) for scope in self.scope(path).walk() if scope.is_class]

    def _descendants(self, cls: Class) -> list[Class]:
        classes = [each for path in self.mentions.subclass_files(cls.name) for each in self.classes(path)]
        kin = self.mentions.kin(cls.name)
        return [each for each in classes if each.name in kin and cls in each.lineage[1:]]

    def runs(self, path: str) -> bool:
        """Whether a file is meant to be run, unlike a snippet in the docs, a template or a test's input."""
        role = self.snapshot.role(path)
        name = path.rpartition("/")[2]
        if role == "docs" or self.project.layout.is_data(path):
            return False
        if role != "test" or is_named_as_test(name) or name.endswith("conftest.py"):
            return True
        return bool(self.mentions.matching(stem(path), r"(?m)^[ \t]*(lazy )?(from|import) .*\b{}\b"))

    def needs_python(self, minor: int, path: str) -> bool:
        """Whether the project says that a file runs on no Python older than this."""
        from packaging.specifiers import SpecifierSet

        from soma_action.analysis.manifests import Manifests

        manifests = Manifests(self.snapshot).enclosing(path)
        if required := next((each.requires_python for each in manifests if each.requires_python), None):
            return not any(SpecifierSet(required).filter(f"3.{older}.99" for older in range(minor)))
        pinned = self.snapshot.read(".python-version") if ".python-version" in self.snapshot.paths else b""
        return bool((found := re.match(rb"\D*3\.(\d+)", pinned)) and int(found[1]) >= minor)
