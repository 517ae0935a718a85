"""What a check is given."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from soma_action.analysis.change import Change
from soma_action.model.checks import VERIFIERS, Check
from soma_action.model.evidence import Crash, Outcome
from soma_action.model.settings import Settings
from soma_action.model.shards import Shard

if TYPE_CHECKING:
    from soma_action.rules.record import Record
    from soma_action.system.suite.runner import Runner
    from soma_action.verifiers.reach import Reach


def _no_record() -> Record:
    from soma_action.rules.record import Record

    return Record()


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    root: Path
    change: Change
    settings: Settings
    plan: str = ""
    workflow: str | None = None
    """The path of the workflow that ran Soma, if that is known."""
    has_work_tree: bool = True
    """False in the bot, which has only git's objects and runs nothing."""
    record: Callable[[], Record] = _no_record
    """What the ledger says of the rules."""
    python: Path | None = None
    """The project's interpreter. None when the project has none and `--skip tests` forbids building one."""
    suite: Runner | None = None
    """None when no test is to run."""
    jobs: int = 1
    shard: Shard | None = None
    cache: bool = False
    progress: Callable[[str], None] = lambda _: None
    outcomes: dict[Check, Outcome | Crash] = field(default_factory=dict)
    """Of the checks that have finished, in the table's order."""

    @cached_property
    def reach(self) -> Reach:
        """What the tests ran of the changed logic. This waits for them."""
        from soma_action.verifiers.reach import Reach

        assert self.suite
        return Reach(self.suite.baseline, self.change)

    def command_for(self, check: Check) -> str:
        """Return the command that runs one check again, for findings that have no plainer proof."""
        return self.command("check", "--only", check, with_pytest_args=VERIFIERS[check].tests != "unused")

    def command(self, verb: str, *args: str, with_pytest_args: bool = True) -> str:
        """Return a Soma command that looks at the same change in the same way."""
        settings = self.settings
        words = ["soma", verb, "--base", self.change.base_commit[:12], *args]
        if settings.directory != ".":
            words += ["--directory", settings.directory]
        if settings.pytest_args and with_pytest_args:
            words += ["--", *settings.pytest_args]
        return shlex.join(words)

    def pytest_command(self, *tests: str) -> str:
        command = shlex.join(["python", "-m", "pytest", *self.settings.pytest_args, *tests])
        return command if self.settings.directory == "." else f"cd {shlex.quote(self.settings.directory)} && {command}"
