"""The report as JSON: writing it, reading one that nobody vouches for, and its schema."""

import json

import msgspec

from soma_action.model.errors import UserError
from soma_action.model.report import Report

MAX_BYTES = 32 * 2**20
_MAX_DIGITS = 15
_REMEDY = "Make the report again with `soma check --format json`, using the same version of Soma."


def dumps(report: Report) -> str:
    # The standard module, unlike msgspec's, can carry the lone surrogates that stand for a name's undecodable bytes.
    return json.dumps(msgspec.to_builtins(report), indent=2) + "\n"


def loads(data: bytes) -> Report:
    """Read a report, refusing one that is too large, does not fit the schema or contradicts itself."""
    if len(data) > MAX_BYTES:
        raise UserError(f"The report is larger than {MAX_BYTES // 2**20} MiB.", "Split the change into smaller ones.")
    try:
        report = msgspec.convert(json.loads(data, parse_int=_short_integer), Report)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UserError(f"The report is not valid: {str(error)[:200]}.", _REMEDY) from None
    levels = {finding.level for finding in report.findings}
    follows = "BLOCK" if "block" in levels else "REVISE" if "revise" in levels else "PASS"
    if report.verdict != follows:
        raise UserError(f"The report says {report.verdict}, but its findings make it {follows}.", _REMEDY)
    return report


def schema() -> str:
    """Return the JSON Schema of a report."""
    described = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Report)}
    return json.dumps(described, indent=2) + "\n"


def _short_integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        raise ValueError(f"a number has more than {_MAX_DIGITS} digits")
    return int(digits)
