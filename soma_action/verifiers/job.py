"""What a check is given."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from soma_action.analysis.change import Change
from soma_action.model.findings import Check
from soma_action.model.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Job:
    root: Path
    change: Change
    settings: Settings
    plan: str = ""
    python: Path | None = None
    """The project's interpreter. None when the project has none and `--skip tests` forbids building one."""
    jobs: int = 1
    progress: Callable[[str], None] = lambda _: None

    def command_for(self, check: Check) -> str:
        """Return the command that runs one static check again, for findings that have no plainer proof."""
        others = ",".join(other for other in ("tests", "call-graph", "imports") if other != check)
        return f"soma check --base {self.change.base_commit[:12]} --skip {others}"
