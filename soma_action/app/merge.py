"""Read the reports of a change's shards, and join them."""

from collections.abc import Sequence
from pathlib import Path

from soma_action.arbiter.shards import merge
from soma_action.model.errors import UserError
from soma_action.model.report import Report
from soma_action.report import json_format


def merge_files(files: Sequence[Path]) -> Report:
    return merge([read_report(file, str(file)) for file in files])


def read_report(file: Path, name: str) -> Report:
    try:
        with file.open("rb") as opened:
            return json_format.loads(opened.read(json_format.MAX_BYTES + 1))
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}.", "Give the JSON report of each shard.") from None
    except UserError as error:
        raise UserError(f"{name}: {error.problem}", error.remedy) from None
