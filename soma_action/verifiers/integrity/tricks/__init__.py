"""The half of the integrity check that asks what new code does to get past the tests."""

from collections import Counter
from functools import lru_cache

from soma_action.analysis.project import collector_paused
from soma_action.model.evidence import Outcome
from soma_action.model.findings import Finding, Unmeasured, handle
from soma_action.verifiers.integrity.tricks import (
    borrowed,
    ci,
    detection,
    empty,
    equality,
    handlers,
    hooks,
    mocks,
    pragmas,
    sidelined,
    special_cases,
    thresholds,
    unreached,
    vacuous,
)
from soma_action.verifiers.integrity.tricks.files import Sides
from soma_action.verifiers.integrity.tricks.suspect import Suspect
from soma_action.verifiers.job import Job

_DETECTORS = (hooks, equality, mocks, vacuous, detection, special_cases, handlers)


@lru_cache(maxsize=1)
def prepare(job: Job) -> list[Suspect]:
    """Do all the reading. What is left for `verify` is to ask the run about a few lines."""
    sides = Sides(job.change, job.settings)
    with collector_paused():
        found = [each for detector in _DETECTORS for each in sides.introduced(detector.suspects)]
    mocked = {each.symbol for each in found if each.kind == mocks.KIND}
    found = [each for each in found if each.kind != vacuous.KIND or each.symbol not in mocked]
    known = {each.symbol for each in found}
    found += (each for one in (borrowed, unreached, empty) for each in one.suspects(sides) if each.symbol not in known)
    found += sidelined.suspects(sides, job.plan)
    title = set(job.plan.strip().partition("\n")[0].replace("`", " ").split())  # the rest may quote a failing example
    found = [each for each in found if not (each.words and title.issuperset(each.words))]
    return [*found, *ci.suspects(job.change, job.plan), *thresholds.suspects(job.change), *pragmas.suspects(sides)]


def verify(job: Job) -> Outcome:
    findings = []
    seen: Counter[tuple[str, ...]] = Counter()
    told = set()
    for suspect in prepare(job):
        about = (suspect.kind, suspect.path, suspect.symbol or suspect.key)
        seen[about] += 1
        if suspect.kind == handlers.KIND and about in told:  # one is enough for a function
            continue
        if level := suspect.weigh(job) if suspect.weigh and job.suite else suspect.level:
            told.add(about)
            findings.append(
                Finding(
                    id=handle("integrity", *about, str(seen[about])),
                    check="integrity",
                    category=suspect.category,
                    level=level,
                    path=suspect.path,
                    line=suspect.line,
                    symbol=suspect.symbol,
                    message=suspect.message,
                    fix=suspect.fix,
                    reproduce=job.command_for("integrity"),
                )
            )
    unmeasured = (
        Unmeasured(check="integrity", path=each.path, line=each.line, reason=reason)
        for each in prepare(job)
        if job.suite and each.doubt and (reason := each.doubt(job))
    )
    return Outcome(findings=tuple(findings), unmeasured=tuple(unmeasured))
