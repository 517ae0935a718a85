"""Judge a change: run each check, and have the Arbiter weigh what they found."""

import importlib
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from soma_action.analysis.change import Change
from soma_action.analysis.policy import is_cell, touched_policy
from soma_action.analysis.prose import is_prose_only
from soma_action.analysis.secrets import Redactor
from soma_action.app.session import Options, Progress, Session
from soma_action.arbiter import arbitrate
from soma_action.model.checks import VERIFIERS, Check
from soma_action.model.errors import UserError
from soma_action.model.evidence import Crash, Evidence, Outcome, Skip
from soma_action.model.report import Report
from soma_action.model.settings import Settings

if TYPE_CHECKING:
    from soma_action.app.analysts import Answers
    from soma_action.verifiers.job import Job

_ON_REQUEST = "skipped on request"


def check(options: Options, progress: Progress) -> Report:
    started = time.perf_counter()
    session = Session(options, progress)
    change = session.change
    skips = skips_of(change, session.settings, options.plan)
    timings: dict[str, float] = {}
    outcomes: dict[Check, Outcome | Crash] = {}
    answers: Answers = [], []
    if options.predictions is not None or options.claims is not None:
        from soma_action.app.analysts import read_answers

        answers = read_answers(change, options.plan, options.predictions, options.claims)
    # Without a test run, `tests` can still compile the changed files.
    if wanted := [name for name in VERIFIERS if name not in skips or (name, skips[name]) == ("tests", _ON_REQUEST)]:
        with session.job(run_tests="tests" not in skips) as job:
            outcomes = _run_checks(job, wanted, timings)
    evidence = Evidence(outcomes=outcomes, skipped=tuple(Skip(check=name, reason=why) for name, why in skips.items()))
    report = arbitrate(evidence, base=change.base_commit, head=change.head_commit)
    report = structs.replace(report, ran_in_ci=os.environ.get("CI", "").lower() not in ("", "0", "false"))
    if isinstance(obligations := outcomes.get("spec"), Outcome):
        from soma_action.app.analysts import with_analysts

        report = with_analysts(report, change, options.plan, obligations, answers)
    report = Redactor(os.environ).masked(report)
    timings["total"] = time.perf_counter() - started
    return structs.replace(
        report, shard=options.shard, timings={name: round(each, 3) for name, each in timings.items()}
    )


def recheck(job: Job) -> Report:
    """Run the checks that need only git's objects. No setting keeps an edit of the policy from being seen."""
    skips = skips_of(job.change, job.settings, job.plan)
    wanted = [name for name, each in VERIFIERS.items() if each.from_git and (name not in skips or name == "rules")]
    outcomes = _run_checks(job, wanted, {})
    return arbitrate(Evidence(outcomes=outcomes), base=job.change.base_commit, head=job.change.head_commit)


def skips_of(change: Change, settings: Settings, plan: str = "") -> dict[Check, str]:
    """Return the checks that will not run, each with the reason."""
    skips = {name: _ON_REQUEST for name in VERIFIERS if name in settings.skip}
    if idle := _why_idle(change, settings):
        has_policy = touched_policy(change, settings) or (change.files and any(map(is_cell, change.policy.paths)))
        has_rules = "rules" not in skips and has_policy
        # A plan can claim code that a change of prose alone lacks.
        has_claims = "spec" not in skips and change.files and re.search(r"`|\(\)|\w_\w|\.py\b|\btests?\b", plan)
        kept = {"rules": has_rules, "spec": has_claims}
        return {name: idle for name in VERIFIERS if not kept.get(name)}
    if "tests" in skips:
        return {name: "it needs a test run" for name, each in VERIFIERS.items() if each.needs_tests} | skips
    return skips


def _why_idle(change: Change, settings: Settings) -> str | None:
    if not change.files:
        return "the work tree does not differ from the base"
    if is_prose_only(change, settings.pytest_args):
        return "only prose changed, and no test reads it"
    return None if change.head.python_paths or change.base.python_paths else "the repository has no Python files"


def _run_checks(job: Job, wanted: list[Check], timings: dict[str, float]) -> dict[Check, Outcome | Crash]:
    """Everything that needs no test result is done first, while the tests run."""
    outcomes = job.outcomes

    def step(name: Check, work: Callable[[], object]) -> None:
        if name in outcomes:  # its preparation crashed
            return
        started = time.perf_counter()
        try:
            if isinstance(outcome := work(), Outcome):
                outcomes[name] = outcome
        except UserError:
            raise
        except Exception as error:
            outcomes[name] = _crash(error)
        timings[name] = timings.get(name, 0) + time.perf_counter() - started

    def call(name: Check, function: str) -> object:
        module = importlib.import_module(f"soma_action.verifiers.{VERIFIERS[name].module or name.replace('-', '_')}")
        return getattr(module, function, lambda _: None)(job)

    if "tests" in wanted:
        step(
            "tests",
            partial(
                _begin_tests, job, traced=any(VERIFIERS[name].tests != "unused" for name in set(wanted) - {"tests"})
            ),
        )
    if "tests" in outcomes:
        wanted = [name for name in wanted if VERIFIERS[name].tests == "unused"]
    for name in wanted:
        step(name, partial(call, name, "verify" if VERIFIERS[name].tests == "unused" else "prepare"))
    for name in wanted:
        step(name, partial(call, name, "verify"))
    return outcomes


def _begin_tests(job: Job, *, traced: bool) -> None:
    if job.suite:
        from soma_action.system.subjects import subjects_of

        job.suite.begin(subjects_of(job.change, job.settings) if traced else [], footprint=job.cache)


def _crash(error: Exception) -> Crash:
    import traceback

    trace = "".join(traceback.format_exception(error, limit=-6)).replace(
        f"{os.path.dirname(os.path.dirname(__file__))}/", ""
    )
    return Crash(error=f"{type(error).__name__}: {error}", traceback=trace)
