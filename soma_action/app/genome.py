"""A genome is a git repository of rules. Proven ones are promoted to it, and others inherit it at a pinned commit."""

import re
import shutil
import tempfile
from pathlib import Path

from soma_action.app.rule_files import write_cell
from soma_action.app.rules import named
from soma_action.app.scorecard import fetched_record, scorecards
from soma_action.model.errors import UserError
from soma_action.model.rules import INHERITED_FOLDER
from soma_action.report.wording import count
from soma_action.rules.lifecycle import is_proven
from soma_action.rules.store import store_of
from soma_action.system.git import Git
from soma_action.system.repository import work_tree

PIN = "GENOME"


def promote(root: Path, name: str, genome: str) -> str:
    """Push a branch to the genome, for its keepers to review."""
    tree = work_tree(root)
    (card,) = scorecards(root, tree, [cell := named(tree, name)], fetched_record(root))
    evidence = f"{card.score.true} true and {card.score.false} false in {card.score.triggers} triggers"
    if not is_proven(card):
        remedy = "It takes 85% with 20 triggers, by the ledger that `git fetch` brings."
        raise UserError(f"`{name}` is {card.stage} and not proven: {evidence}.", remedy)
    with tempfile.TemporaryDirectory(prefix="soma-") as scratch:
        git = _clone(genome, Path(scratch))
        if twin := store_of(work_tree(git.folder)).cells.get(name):
            if (git.folder / twin.path).read_bytes() == tree.read(cell.path):
                return f"The genome has `{name}` already.\n"
            (git.folder / twin.path).unlink()
        write_cell(
            git.folder, name, cell.path.split("/")[-2].replace("cells", "promoted"), tree.read(cell.path).decode()
        )
        git.run("add", "--all", "--force", ".soma")
        person = (f"user.{key}={Git(root).attempt('config', f'user.{key}') or ''}" for key in ("name", "email"))
        options = [word for setting in person if not setting.endswith("=") for word in ("-c", setting)]
        git.run(*options, "commit", "--quiet", f"--message=Promote {name}\n\nIts record is {evidence}.")
        git.run("push", "--quiet", "origin", f"HEAD:refs/heads/promote/{name}")
    return f"Pushed the branch promote/{name} to {_public(genome)}. Open a pull request there to have it merged.\n"


def inherit(root: Path, genome: str, revision: str) -> str:
    """Copy the genome's rules in. So a verdict needs no network, and moving the pin is a change that people read."""
    name = re.sub(r"[^\w.-]", "-", genome.rstrip("/").removesuffix(".git").rpartition("/")[2]).strip(".") or "genome"
    folder = root / INHERITED_FOLDER / name
    if folder.resolve() != folder or Git(root).text("status", "--porcelain", "--ignored", "--", str(folder)):
        raise UserError(
            f"{INHERITED_FOLDER}{name} is a link, or has uncommitted changes.", "Commit or remove them first."
        )
    if (folder / PIN).is_file() and (folder / PIN).read_text("utf-8").rpartition(" ")[0] != _public(genome):
        raise UserError(
            f"{INHERITED_FOLDER}{name} is from another genome.", "Remove it first, if this one replaces it."
        )
    with tempfile.TemporaryDirectory(prefix="soma-") as scratch:
        git = _clone(genome, Path(scratch))
        if not (commit := git.commit(revision) or git.commit(f"origin/{revision}")):
            raise UserError(f"The genome has no commit `{revision}`.", "Name one of its commits, tags or branches.")
        git.run("checkout", "--quiet", "--detach", commit)
        tree = work_tree(git.folder)
        cells = store_of(tree).whole().values()
        if not (texts := {cell.id: tree.read(cell.path).decode() for cell in cells}):
            raise UserError("The genome has no rules in .soma/cells/.", "Check its address and the commit.")
    shutil.rmtree(folder, ignore_errors=True)
    for cell_id, text in texts.items():
        write_cell(root, cell_id, f"inherited/{name}", text)
    (folder / PIN).write_text(f"{_public(genome)} {commit}\n", "utf-8")
    commands = [cell.id for cell in cells if cell.check and cell.check.run]
    warning = f" These run commands, so read them first: {', '.join(commands)}." * bool(commands)
    return f"Wrote {count(texts, 'rule')} from {commit[:12]} to {INHERITED_FOLDER}{name}.{warning}\n"


def _clone(genome: str, scratch: Path) -> Git:
    Git(Path.cwd()).run("clone", "--quiet", "--config=core.autocrlf=false", "--", genome, str(scratch / "genome"))
    return Git(scratch / "genome")


def _public(address: str) -> str:
    return re.sub(r"(?<=^http://)[^/]*@|(?<=^https://)[^/]*@", "", address)
