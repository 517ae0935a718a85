"""A part of a change's mutants, for one job of a matrix."""

import re
from typing import Annotated

from msgspec import Meta

MAX_SHARDS = 256  # the most jobs that GitHub runs in a matrix
_ShardNumber = Annotated[int, Meta(ge=1, le=MAX_SHARDS)]
Shard = tuple[_ShardNumber, _ShardNumber]
"""Which part of the mutants, counted from 1, and of how many."""
SHARD_FORM = f"Write it as `I/N`, with I from 1 to N and N at most {MAX_SHARDS}, such as `2/4`."


def shard_from(text: str) -> Shard | None:
    """Read `I/N`, or return None if that is not what it says."""
    found = re.fullmatch(r"\s*([0-9]{1,3})\s*/\s*([0-9]{1,3})\s*", text)
    return (int(found[1]), int(found[2])) if found and 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS else None
