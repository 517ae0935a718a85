"""A rule, or cell, as its front matter states it."""

from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from soma_action.model.findings import Level

CELLS_FOLDER = ".soma/cells/"
INHERITED_FOLDER = f"{CELLS_FOLDER}inherited/"
ARCHIVE_FOLDER = ".soma/archive/"
AMENDMENTS_FOLDER = ".soma/amendments/"

CellType = Literal["vacuole", "wall", "membrane", "chloroplast", "plasmodesma", "gate"]
Enforcement = Literal["advisory", "mechanical", "gate"]
"""Mildest first."""
LEVELS: dict[Enforcement, Level] = {"advisory": "note", "mechanical": "revise", "gate": "block"}
Count = Annotated[int, Meta(ge=1, le=10**6)]


class RuleCheck(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A rule is violated if any of these is."""

    pattern: tuple[str, ...] = ()
    regex: tuple[str, ...] = ()
    max_function_lines: Count | None = None
    forbid_import: tuple[str, ...] = ()
    requires_change: tuple[str, ...] = ()
    append_only: bool = False
    run: str | None = None
    language: str | None = None
    """For files whose names do not tell it."""


class Gate(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    paths: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    mode: Literal["warn", "remind", "block"] = "remind"
    read: str | None = None
    rule: str = ""


class Example(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A small change: code that is added, or paths that are edited or added."""

    code: str | None = None
    path: str | None = None
    edits: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()


class Examples(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    fires: tuple[Example, ...] = ()
    quiet: tuple[Example, ...] = ()


class Falsifier(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """When a rule has shown itself needless."""

    clean_changes: Count | None = None
    """So many changes in scope in a row with no violation."""
    first_push_passes: Count | None = None
    quiet_days: Count | None = None


class Cell(Struct, frozen=True, kw_only=True):
    id: Annotated[str, Meta(pattern=r"\A\w[\w.-]{0,99}\Z")]
    type: CellType = "vacuole"
    enforcement: Enforcement = "advisory"
    hypothesis: str = ""
    falsification: str | Falsifier = ""
    target_paths: tuple[str, ...] = ()
    check: RuleCheck | None = None
    examples: Examples = Examples()
    gates: tuple[Gate, ...] = ()
    describes: tuple[str, ...] = ()
    """The code or documents that it is about, if those are not its target paths."""
    impact_weight: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    expiry_days: Count | None = None
    expiry_sessions: Count | None = None
    created: date | None = None
    owner: str = ""
    """The login or name of the person or agent who answers for it."""
    rationale: str = ""
    tools: tuple[str, ...] = ()
    """The programs or agent tools that it bears on, besides those that its commands name."""

    path: str = ""
    body: str = ""
    extra: dict[str, Any] = {}
    """The keys that we do not use."""

    @property
    def is_wall(self) -> bool:
        return self.type == "wall"
