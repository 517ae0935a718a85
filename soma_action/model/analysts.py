"""What analysts say of a change, and how the Arbiter compares it with the evidence."""

from typing import Literal

from msgspec import Struct

from soma_action.model.findings import Category

Severity = Literal["critical", "high", "medium", "low"]
Author = Literal["built-in", "model"]
"""A calling agent counts as a model."""
THE_CHANGE = "the change"
"""The symbol of what is said of no one function or class."""


class Prediction(Struct, frozen=True, kw_only=True):
    """A risk that the plan suggests."""

    category: Category
    severity: Severity
    symbol: str
    reason: str
    author: Author = "model"


class Citation(Struct, frozen=True, kw_only=True):
    """A test that passed and ran the symbol, a killed mutant of it by id, or a check that completed."""

    kind: Literal["test", "mutant", "check"]
    name: str


class Claim(Struct, frozen=True, kw_only=True):
    """A statement that a symbol is safe from a category of fault."""

    category: Category
    symbol: str
    citations: tuple[Citation, ...]
    author: Author = "model"


class Comparison(Struct, frozen=True, kw_only=True, order=True):
    """What was predicted, claimed and found of one category and symbol."""

    category: Category
    symbol: str
    result: Literal["confirmed risk", "contradicted claim", "gap", "answered"]
    predicted: str = ""
    claimed: str = ""
    found: str = ""
