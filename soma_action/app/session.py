"""From a request to a job: read the change and its settings, find the interpreter, and start the tests."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, structs

from soma_action.analysis.change import Change
from soma_action.model.checks import VERIFIERS, Check
from soma_action.model.errors import UserError
from soma_action.model.settings import Settings
from soma_action.model.shards import Shard
from soma_action.rules.settings import settings_of
from soma_action.system.environment import project_python
from soma_action.system.environment.django import with_django
from soma_action.system.repository import find_root, read_change

if TYPE_CHECKING:
    from soma_action.rules.record import Record
    from soma_action.verifiers.job import Job

Progress = Callable[[str], None]


class Options(Struct, frozen=True, kw_only=True):
    """What the caller asks for. None leaves a choice to the repository's settings."""

    folder: Path
    base: str | None = None
    python: Path | None = None
    plan: str = ""
    predictions: bytes | None = None
    claims: bytes | None = None
    """With `predictions`, a calling agent's answers to the two views."""
    directory: str | None = None
    mutants: Literal["smart", "all"] | None = None
    budget: float | None = None
    jobs: int | None = None
    shard: Shard | None = None
    cache: bool = False
    skip: tuple[Check, ...] = ()
    only: tuple[Check, ...] = ()
    pytest_args: tuple[str, ...] | None = None


class Session:
    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self.root = find_root(options.folder)
        self.change = read_change(self.root, options.base)
        self.settings = settings_for(self.root, self.change, settings_of(self.change), options)

    @contextmanager
    def job(self, *, run_tests: bool) -> Iterator[Job]:
        """The suite's interpreter starts first, since everything else can happen beside it."""
        options, settings, progress = self._options, self.settings, self._progress
        python = project_python(
            self.root,
            settings.directory,
            self.change.head,
            explicit=options.python,
            may_build=run_tests,
            progress=progress,
        )
        with ExitStack() as stack:
            suite = None
            if run_tests and python:
                from soma_action.system.suite.runner import Runner

                suite = Runner(self.root, self.change, settings, python, progress)
                stack.callback(suite.close)
            from soma_action.verifiers.job import Job

            jobs = options.jobs or (
                len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
            )
            yield Job(
                root=self.root,
                change=self.change,
                settings=settings,
                plan=options.plan,
                record=cache(partial(_record, self.root)),
                python=python,
                suite=suite,
                jobs=jobs or 1,
                shard=options.shard,
                cache=options.cache,
                progress=progress,
            )


def _record(root: Path) -> Record:
    from soma_action.app.scorecard import fetched_record

    return fetched_record(root)


def _all_but(only: tuple[Check, ...]) -> list[Check]:
    kept = {*only, *("tests" for name in only if VERIFIERS[name].tests != "unused")}
    return [name for name in VERIFIERS if only and name not in kept]


def settings_for(root: Path, change: Change, stored: Settings, options: Options) -> Settings:
    """Return the stored settings with the options on top, and with what the project's own files imply."""
    given = {name: getattr(options, name) for name in ("directory", "mutants", "budget", "pytest_args")}
    chosen = {name: value for name, value in given.items() if value is not None}
    settings = structs.replace(stored, skip=(*stored.skip, *options.skip, *_all_but(options.only)), **chosen)
    folder = (root / settings.directory).resolve()
    if not folder.is_dir() or not folder.is_relative_to(root):
        raise UserError(
            f"The project's directory `{settings.directory}` is not a folder of this repository.",
            "Give its path from the repository's root.",
        )
    directory = folder.relative_to(root).as_posix()
    pytest_args = with_django(root, directory, change.head, settings.pytest_args)
    return structs.replace(settings, directory=directory, pytest_args=pytest_args)
