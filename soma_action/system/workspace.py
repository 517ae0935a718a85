"""The job's workspace: a copy of it without credentials, and the report file in it."""

import os
import re
import shutil
from pathlib import Path

from soma_action.model.errors import UserError
from soma_action.system.git import Git

_HARMLESS_SETTING = re.compile(
    r"core\.(repositoryformatversion|bare|worktree|filemode|symlinks|ignorecase|autocrlf|eol|sparsecheckout\w*)"
    r"|(extensions|index)\.\w+|remote\..*\.(promisor|partialclonefilter)"
)


def checkout_root(workspace: Path, folder: Path) -> Path:
    """Find the checkout without git, which refuses a folder that another user owns."""
    for place in (folder, *folder.parents):
        if place.is_relative_to(workspace) and (place / ".git").is_dir():
            return place
    raise UserError(
        f"There is no git checkout in {folder}.",
        "Run actions/checkout before this step. If it is given a `path`, name that in `working-directory`.",
    )


def copy_workspace(workspace: Path, copy: Path) -> None:
    """Copy all but sockets and pipes, virtual environments (their interpreter is the host's) and cloud keys."""

    def is_left_out(path: Path) -> bool:
        if path.is_symlink():
            return False
        return (path / "pyvenv.cfg").is_file() if path.is_dir() else not path.is_file() or path.match("gha-creds-*")

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if is_left_out(Path(folder, name))]

    shutil.copytree(workspace, copy, symlinks=True, ignore=left_out)


def forget_credentials(copy: Path) -> None:
    """Cut the settings of every repository in the copy, submodules included, down to what says how to read it."""
    git = Git(copy.parent)
    for folder, _, names in os.walk(copy):
        if "HEAD" not in names or ".git" not in Path(folder).relative_to(copy).parts:
            continue
        for file in (f"{folder}/{name}" for name in names if name in ("config", "config.worktree")):
            pairs = [field.partition("\n") for field in git.fields("config", "--file", file, "--list", "-z")]
            # Written anew, because a token can be part of a section's name, and git keeps a section when it is empty.
            Path(file).unlink()
            for key, _, value in pairs:
                if _HARMLESS_SETTING.fullmatch(key):
                    git.run("config", "--file", file, key, value or "true")


class ReportFile:
    """The place of the report. The change can put anything there, such as a link or a report of its own."""

    def __init__(self, workspace: Path, name: str) -> None:
        self._workspace = workspace
        self._path = Path(os.path.normpath(workspace / name))
        if not self._path.is_relative_to(workspace) or self._path.suffix != ".json" or not name.isprintable():
            raise UserError(f"The input `report` is `{name}`.", "Name a `.json` file inside the workspace.")
        self.name = self._path.relative_to(workspace).as_posix()

    def clear(self) -> None:
        """Remove whatever is there, and any link on the way, which would lead the upload step to another file."""
        for path in (*self._folders(), self._path):
            if path.is_symlink() or (path == self._path and path.exists() and not path.is_dir()):
                path.unlink()
        if self._path.is_dir():
            shutil.rmtree(self._path)

    def write(self, text: str) -> None:
        self.clear()
        made = [folder for folder in self._folders() if not folder.exists()]
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            problem = f"Cannot write the report to {self.name}: {error.strerror}."
            raise UserError(problem, "Give the input `report` another path.") from None
        if os.geteuid() == 0:  # later steps run as the workspace's owner, who must be able to delete it
            owner = self._workspace.stat()
            for path in (*made, self._path):
                os.lchown(path, owner.st_uid, owner.st_gid)

    def _folders(self) -> list[Path]:
        return [self._workspace / folder for folder in reversed(Path(self.name).parents[:-1])]
