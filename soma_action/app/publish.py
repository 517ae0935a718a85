"""The Action's publish step. It holds a write token, so it never runs or checks out the pull request's code."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import msgspec

from soma_action.analysis.secrets import Redactor
from soma_action.app.verify_inputs import given
from soma_action.github import artifacts, runs
from soma_action.github.client import ApiError, connect
from soma_action.github.publisher import Publisher
from soma_action.github.runner import Runner
from soma_action.model.errors import UserError
from soma_action.model.report import Report
from soma_action.report import json_format
from soma_action.report.text import one_line

_USE_INIT = "Run `soma init`, which writes a workflow that publishes on `workflow_run`."


class _Event(msgspec.Struct):
    workflow_run: runs.Run


def publish(environ: Mapping[str, str]) -> int:
    """Publish the result of a verify run. Whatever the verdict, return 0; raise if GitHub did not take all of it."""
    name = _required(environ, "GITHUB_REPOSITORY")
    repository = connect(_required(environ, "INPUT_GITHUB-TOKEN"), _required(environ, "GITHUB_API_URL")).get_repo(name)
    event = _required(environ, "GITHUB_EVENT_NAME")
    if event == "workflow_run":
        run = _finished_run(Path(_required(environ, "GITHUB_EVENT_PATH")))
        read = partial(artifacts.download_report, repository, run)
    elif event in runs.JUDGED_EVENTS:
        run = runs.fetch_run(repository, int(_required(environ, "GITHUB_RUN_ID")))
        read = partial(_read_file, Path(given(environ, "report") or artifacts.MEMBER))
        if run.head_repository and run.head_repository.full_name != name:
            raise UserError("A job for a fork's pull request has no token that can publish.", _USE_INIT)
    else:
        raise UserError(f"The publish step cannot run on `{event}`.", _USE_INIT)
    if run.event not in runs.JUDGED_EVENTS:
        print(f"Nothing to publish: run {run.id} was not for a pull request or a merge queue.")
        return 0

    publisher = Publisher(repository, f"{_required(environ, 'GITHUB_SERVER_URL')}/{name}", run)
    result = _result(read, run)
    try:
        # Asked last, to leave as little time as can be between the answer and the write.
        superseded = runs.is_superseded(repository, run)
    except ApiError as error:
        result, superseded = error, False
    if superseded or not _show(publisher, result, Runner(environ, Redactor(environ))):
        print(f"Nothing to publish: a later run judges {run.head_sha[:7]}.")
    else:
        _raise_together([result, *publisher.failures] if isinstance(result, ApiError) else publisher.failures)
    return 0


def _required(environ: Mapping[str, str], name: str) -> str:
    if value := environ.get(name, "").strip():
        return value
    if name.startswith("INPUT_"):
        raise UserError("The publish step has no token.", "Give it `github-token`, or leave that input out.")
    raise UserError(f"{name} is not set, so this is not a job of GitHub Actions.", _USE_INIT)


def _finished_run(event_file: Path) -> runs.Run:
    try:
        run = msgspec.json.decode(event_file.read_bytes(), type=_Event).workflow_run
    except (OSError, msgspec.DecodeError) as error:
        raise UserError(f"The event does not describe a workflow run: {error}.", _USE_INIT) from None
    if run.conclusion is None:
        raise UserError("The verify run has not finished.", "Give the `workflow_run` trigger `types: [completed]`.")
    return run


def _read_file(file: Path) -> bytes:
    if not file.is_file():
        raise UserError("The verify step left no report.", "Give both steps the same `report` input.")
    with file.open("rb") as opened:
        return opened.read(json_format.MAX_BYTES + 1)


def _result(read: Callable[[], bytes], run: runs.Run) -> Report | UserError:
    """Return the run's report, or why there is none to believe."""
    try:
        report = json_format.loads(read())
    except UserError as error:
        return error
    if report.head != run.head_sha:
        return UserError("The report is about another commit.", "Let actions/checkout choose what to check out.")
    if report.shard:
        remedy = "Upload the report of a `merge` step, as `soma init --shards N` sets up."
        return UserError("The report is one shard's, not the whole change's.", remedy)
    return report


def _show(publisher: Publisher, result: Report | UserError, runner: Runner) -> bool:
    if isinstance(result, Report):
        print(f"The report says {result.verdict}.")
        return publisher.show_report(runner.redactor.report(result))
    runner.warning(f"No verdict. {one_line(result.problem)} {result.remedy}")
    return publisher.show_absence(runner.redactor.text(result.problem))


def _raise_together(failures: list[UserError]) -> None:
    if failures:
        remedies = dict.fromkeys(failure.remedy for failure in failures)
        raise UserError(" ".join(failure.problem for failure in failures), " ".join(remedies))
