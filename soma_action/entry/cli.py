"""The `soma` command. Each use case is imported only when it is called, because start-up time counts."""

import argparse
import io
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from soma_action.entry import agents, rules
from soma_action.entry.arguments import parse
from soma_action.entry.progress import Progress
from soma_action.model.errors import UserError

if TYPE_CHECKING:
    from soma_action.app.session import Options
    from soma_action.model.diff import Diff
    from soma_action.model.report import Report

_WRONG_USAGE, _OUR_FAULT = 2, 3
_MAX_INPUT_BYTES = 1 << 20


def main(argv: list[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    progress = Progress()
    try:
        text, status = _COMMANDS[arguments.command](arguments, progress)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        progress.clear()
        return _complain(error)
    progress.clear()
    sys.stdout.write(text)
    return status


def _complain(error: Exception) -> int:
    """Python's own status for an uncaught exception is 1, which would read as REVISE."""
    import traceback

    from soma_action.analysis.secrets import Redactor
    from soma_action.report.text import printable

    is_users = isinstance(error, UserError)
    text = str(error) if is_users else f"Soma crashed; please report this.\n{traceback.format_exc()}"
    lines = Redactor(os.environ).text(text).split("\n")
    print("soma: " + "\n".join(map(printable, lines)), file=sys.stderr)
    return _WRONG_USAGE if is_users else _OUR_FAULT


def _check(arguments: argparse.Namespace, progress: Progress) -> tuple[str, int]:
    from soma_action.app.check import check

    options, diff = _options(arguments), None
    if arguments.format == "html":
        from soma_action.app.diffs import diff_to_judge

        diff = diff_to_judge(options.folder, options.base)
    return _rendered(check(options, progress), arguments, diff)


def _views(arguments: argparse.Namespace, progress: Progress) -> tuple[str, int]:
    from soma_action.app.views import write_views

    return write_views(_options(arguments), progress, arguments.out, arguments.view), 0


def _merge(arguments: argparse.Namespace, _: Progress) -> tuple[str, int]:
    from soma_action.app.merge import merge_files

    report, diff = merge_files(arguments.reports), None
    if arguments.format == "html":
        from soma_action.app.diffs import diff_judged_in

        diff = diff_judged_in(report, Path.cwd(), arguments.reports)
    return _rendered(report, arguments, diff)


def _rendered(report: Report, arguments: argparse.Namespace, diff: Diff | None) -> tuple[str, int]:
    from soma_action.model.report import EXIT_STATUS

    if arguments.format == "json":
        from soma_action.report.json_format import dumps

        text = dumps(report)
    elif arguments.format == "markdown":
        from soma_action.report import markdown

        text = markdown.render(report)
    elif arguments.format == "sarif":
        from soma_action.report import sarif

        text = sarif.render(report)
    elif arguments.format == "html":
        from soma_action.report.html import page

        text = page.render(report, diff)
    else:
        from soma_action.report import terminal

        text = terminal.render(report, color=_wants_color(), width=_screen_width())
    return text, EXIT_STATUS[report.verdict]


def _replay(arguments: argparse.Namespace, progress: Progress) -> tuple[str, int]:
    from soma_action.app.replay import replay

    text, mutants = replay(arguments.id, _options(arguments), progress)
    return text, int(any(mutant.status not in ("killed", "timeout", "crashed") for mutant in mutants))


def _init(arguments: argparse.Namespace, _: Progress) -> tuple[str, int]:
    from soma_action.app.init import init
    from soma_action.system.repository import find_root

    return init(find_root(Path.cwd()), action=arguments.action, force=arguments.force, shards=arguments.shards), 0


def _ledger(arguments: argparse.Namespace, _: Progress) -> tuple[str, int]:
    from soma_action.app import audit
    from soma_action.system.repository import find_root

    if arguments.verb == "verify":
        return audit.verify(find_root(Path.cwd()), os.environ, arguments.checkpoints)
    return audit.show(find_root(Path.cwd()), pull=arguments.pull, as_json=arguments.format == "json"), 0


def _demo(_: argparse.Namespace, progress: Progress) -> tuple[str, int]:
    from soma_action.app.demo import demo

    return demo(progress, color=_wants_color())


def _schema(arguments: argparse.Namespace, _: Progress) -> tuple[str, int]:
    from soma_action.app.schemas import schema_of

    return schema_of(arguments.of), 0


def _doctor(arguments: argparse.Namespace, progress: Progress) -> tuple[str, int]:
    from soma_action.app.doctor import doctor

    return doctor(_options(arguments), progress)


def _options(arguments: argparse.Namespace) -> Options:
    from soma_action.app.session import Options

    given = {name: value for name, value in vars(arguments).items() if name in Options.__struct_fields__}
    given |= {name: tuple(given[name]) for name in ("skip", "only") if name in given}
    given |= {name: _read(given[name], name) for name in ("plan", "predictions", "claims") if given.get(name)}
    try:
        given["plan"] = (given.get("plan") or b"").decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"The plan {arguments.plan} is not UTF-8 text.", "Save it as UTF-8.") from None
    return Options(folder=Path.cwd(), **given)


def _read(file: Path, option: str) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_INPUT_BYTES + 1)
    except OSError as error:
        problem = f"Cannot read the {option} {file}: {error.strerror}."
        raise UserError(problem, f"Check the path after `--{option}`.") from None
    if len(data) > _MAX_INPUT_BYTES:
        raise UserError(f"The {option} {file} is larger than 1 MiB.", "Keep to what bears on this change.")
    return data


def _screen_width() -> int | None:
    """Output for a pipe or a log is not wrapped, so that it can be searched."""
    return (os.get_terminal_size(sys.stdout.fileno()).columns or None) if sys.stdout.isatty() else None


def _wants_color() -> bool:
    return not os.environ.get("NO_COLOR") and (sys.stdout.isatty() or bool(os.environ.get("FORCE_COLOR")))


_COMMANDS = {
    "check": _check,
    "views": _views,
    "merge": _merge,
    "replay": _replay,
    "init": _init,
    "ledger": _ledger,
    **dict.fromkeys(["rules", "genesis", "adherence", "report"], rules.run),
    **dict.fromkeys(agents.COMMANDS, agents.run),
    "demo": _demo,
    "schema": _schema,
    "doctor": _doctor,
}
