"""Write new cells into the work tree."""

import re
from pathlib import Path

from soma_action.model.errors import UserError
from soma_action.model.rules import CELLS_FOLDER

_NAME = re.compile(r"\w[\w.-]{0,99}")


def write_cell(root: Path, cell_id: str, folder: str, text: str) -> Path:
    """Create `.soma/cells/FOLDER/ID.md`. Refuse to replace a file, or to follow a link on the way to it."""
    inner = [part for part in folder.split("/") if part]
    if wrong := [name for name in (*inner, cell_id) if not _NAME.fullmatch(name)]:
        raise UserError(f"{wrong[0]!r} cannot name a rule's file.", "Use up to 100 letters, digits, `.`, `_` and `-`.")
    if cell_id.lower().partition(".")[0] == "readme":
        raise UserError(f"A file named {cell_id}.md would not be read as a rule.", "Choose another id.")
    parts = [*CELLS_FOLDER.strip("/").split("/"), *inner, f"{cell_id}.md"]
    file, shown, data = root.joinpath(*parts), "/".join(parts), text.encode(errors="replace")
    try:
        for depth in range(1, len(parts) + 1):
            if root.joinpath(*parts[:depth]).is_symlink():
                link = "/".join(parts[:depth])
                raise UserError(
                    f"Cannot write {shown}: {link} is a link.", "Soma reads no rule through one. Remove it."
                )
        if file.exists():
            raise UserError(f"{shown} is there already.", "Edit that file, or choose another id.")
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as opened:
            opened.write(data)
    except OSError as error:
        remedy = f"Make {'/'.join(parts[:-1])} a folder that you can write."
        raise UserError(f"Cannot write {shown}: {error.strerror}.", remedy) from None
    return file
