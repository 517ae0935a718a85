"""What a worker can do: each job turns JSON into a call of a use case, and its result into JSON."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from soma_action.app.session import Options, Progress
from soma_action.entry.mcp.failures import fit

if TYPE_CHECKING:
    from soma_action.analysts.exchange import Role


def _check(progress: Progress, options: dict[str, Any]) -> object:
    from soma_action.app.agent.answers import check_with_answers

    report, heard = check_with_answers(_options(options), progress)
    return {"report": msgspec.to_builtins(report), "heard": msgspec.to_builtins(heard)}


def _replay(progress: Progress, id: str, options: dict[str, Any]) -> str:
    from soma_action.app.replay import replay

    return replay(id, _options(options), progress)[0]


def _view(progress: Progress, role: Role, options: dict[str, Any]) -> object:
    from soma_action.app.agent.answers import view

    return view(_options(options), progress, role)


def _submit(_: Progress, options: dict[str, Any], **answer: Any) -> None:
    from soma_action.app.agent.answers import submit

    submit(_options(options), **answer)


def _rules(_: Progress, **arguments: Any) -> str:
    """Through the command's own wiring, so that it writes what `soma rules` would."""
    from soma_action.entry import progress, rules

    return fit(rules.run(argparse.Namespace(command="rules", **arguments), progress.Progress())[0])


def _options(given: dict[str, Any]) -> Options:
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
    paths = {"python": Path(given["python"])} if "python" in given else {}
    fields: dict[str, Any] = {"cache": True} | values | paths
    return Options(folder=Path.cwd(), **fields)


JOBS: dict[str, Callable[..., object]] = {
    "check": _check,
    "replay": _replay,
    "view": _view,
    "submit": _submit,
    "rules": _rules,
}
