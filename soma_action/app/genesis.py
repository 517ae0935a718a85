"""`soma genesis`: proposes rules from a repository's code and history."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from soma_action.analysis.project import collector_paused
from soma_action.app.rule_files import split_new, write_cells
from soma_action.model.errors import UserError
from soma_action.model.rules import CELLS_FOLDER
from soma_action.report.text import clip, printable
from soma_action.report.wording import count
from soma_action.rules.adherence import reads
from soma_action.rules.genesis.drafts import summary
from soma_action.rules.genesis.selection import Selection, candidates, select
from soma_action.system.git import Git
from soma_action.system.log import Commit, commits_in
from soma_action.system.repository import work_tree

MAX_COMMITS = 10_000
LITTLE_HISTORY = 30


def genesis(root: Path, *, write: bool, commits: int, progress: Callable[[str], None]) -> str:
    """Return what to tell the user."""
    if not 0 <= commits <= MAX_COMMITS:
        raise UserError(f"Cannot backtest on {commits:,} commits.", f"Give `--commits` a number up to {MAX_COMMITS:,}.")
    git = Git(root)
    progress("Reading the code and its history")
    past = [(commit.subject, commit.change) for commit in _history(git, commits, lambda _: False)]
    with collector_paused():
        found = list(candidates(work_tree(root), past))
    progress(f"Backtesting {count(found, 'candidate')} on {count(past, 'commit')}")
    replayed = _history(git, commits if found else 0, reads([each.cell for each in found]))
    selection = select(found, (commit.change for commit in replayed), datetime.now(UTC).date())
    new, had = split_new(root, [each.cell for each in selection.proposed])
    if write:
        write_cells(root, new)
    if not new:
        end = "No new rule to propose." if had else "No rule to propose: the evidence is too thin."
    elif write:
        end = f"Wrote {count(new, 'advisory rule')} under {CELLS_FOLDER}. Delete any that you do not want, and commit."
    else:
        end = f"Proposed {count(new, 'advisory rule')}. Nothing was written: `soma genesis --write` does that."
    is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true" and len(past) < commits
    parts = [*_sections(selection, had, len(past)), _about_history(len(past), is_shallow), end]
    return printable("\n\n".join(parts)) + "\n"


def _history(git: Git, commits: int, wanted: Callable[[str], bool]) -> Iterator[Commit]:
    """The first commit, and the oldest of a shallow clone, seem to add every file, so they show nothing."""
    if commits and git.commit("HEAD"):
        yield from (commit for commit in commits_in(git, "HEAD", wanted, commits) if commit.change.base_commit)


def _sections(selection: Selection, had: dict[str, str], commits: int) -> Iterator[str]:
    new = (each for each in selection.proposed if each.cell.id not in had)
    for kind, group in groupby(new, lambda each: each.kind):
        lines = [kind.title]
        for each in group:
            about = each.cell.hypothesis, f"Check: {clip(summary(each.cell), 240)}", each.backtest(commits)
            lines += [f"  {each.cell.id}", *(f"    {line}" for line in about)]
        yield "\n".join(lines)
    if noisy := selection.noisy:
        lines = [
            f"  {each.cell.id}: would have fired on {len(each.fired)} of {each.in_scope} commits in its scope"
            for each in noisy
        ]
        yield "\n".join([f"Dropped {count(noisy, 'noisy rule')}", *lines])
    if selection.over_cap:
        yield f"Left out {selection.over_cap} more with weaker evidence, to keep each kind short."
    if had:
        yield "\n".join(["There already", *(f"  {cell_id}: {path}" for cell_id, path in had.items())])


def _about_history(commits: int, is_shallow: bool) -> str:
    said = [f"Backtested on {count(range(commits), 'commit')}." if commits else "There is no history to backtest on."]
    if is_shallow:
        said.append("This clone is shallow: `git fetch --unshallow` gets the rest.")
    if commits < LITTLE_HISTORY:
        said.append("With so little history, noisy rules and files that change together can go unseen.")
    return " ".join(said)
