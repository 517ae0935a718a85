"""The mutation check: would the tests notice if the changed statements were wrong?"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from soma_action.analysis.mutants.edits import patch
from soma_action.analysis.mutants.generate import EMPTIED, Candidate, candidates_of
from soma_action.analysis.subjects import Logic
from soma_action.arbiter.shards import rest_of
from soma_action.model.evidence import Mutant, Outcome
from soma_action.model.findings import Finding
from soma_action.model.shards import Shard
from soma_action.verifiers.job import Job
from soma_action.verifiers.mutation.campaign import Campaign
from soma_action.verifiers.mutation.findings import findings_of, unmeasured_of, unproven
from soma_action.verifiers.mutation.memory import Memory
from soma_action.verifiers.mutation.trials import Trials

_NAMED_TESTS = 5


@lru_cache(maxsize=1)
def prepare(job: Job) -> list[Candidate]:
    """Make the mutants of every changed statement."""
    assert job.suite
    bases = {file.head: file.base for file in job.change.python_files}
    candidates = []
    for subject in job.suite.subjects:
        base = job.change.base.source(path) if (path := bases[subject.path]) else None
        old_lines = frozenset(line.strip() for line in base.lines) if base and base.tree else frozenset()
        for logic in subject.logic:
            candidates += candidates_of(logic, smart=job.settings.mutants == "smart", old_lines=old_lines)
    return _share_of(job.shard, candidates) if job.shard else candidates


def _share_of(shard: Shard, candidates: list[Candidate]) -> list[Candidate]:
    """Deal whole functions, largest first, each to the shard that has least: a function's score needs all of it."""
    number, total = shard
    loads, ours = [0] * total, set()
    for logic, size in Counter(each.logic for each in candidates).most_common():
        lightest = loads.index(min(loads))
        loads[lightest] += size
        if lightest + 1 == number:
            ours.add(logic)
    return [each for each in candidates if each.logic in ours]


def verify(job: Job) -> Outcome:
    by_logic: dict[Logic, dict[Candidate, Mutant]] = {}
    for candidate, mutant in judge(job, _in_scope(job, prepare(job))).items():
        by_logic.setdefault(candidate.logic, {})[candidate] = mutant
    findings: list[Finding] = []
    unmeasured = [rest_of(job.shard)] if job.shard and job.shard[1] > 1 else []
    for logic, mutants in by_logic.items():
        found = findings_of(job, logic, mutants)
        if found and (reason := job.reach.lost_tests(logic.subject)):  # those tests might kill the survivors
            unmeasured.append(unproven(found[0], reason))
        else:
            findings += found
        unmeasured += unmeasured_of(logic, list(mutants.values()))
    everything = tuple(mutant for mutants in by_logic.values() for mutant in mutants.values())
    return Outcome(findings=tuple(findings), unmeasured=tuple(unmeasured), mutants=everything)


def judge(job: Job, candidates: Sequence[Candidate]) -> dict[Candidate, Mutant]:
    assert job.suite
    if not candidates:
        return {}
    names = job.reach.baseline.names
    job.suite.settle()
    at_import = job.reach.baseline.footprint
    memory = None if at_import is None else Memory(job, at_import)
    campaign = Campaign(job, candidates, Trials(job.suite, memory))
    judgements = campaign.run()
    if memory:
        memory.save()
        if memory.recalled:
            job.progress(f"Reused {memory.recalled:,} of {memory.asked:,} trials from the cache")
    mutants = {}
    for candidate, judgement in judgements.items():
        tests = campaign.selection.known_tests(candidate) if judgement.status == "survived" else []
        mutants[candidate] = Mutant(
            id=candidate.id,
            path=candidate.source.path,
            line=candidate.line,
            symbol=candidate.logic.symbol,
            operator=candidate.operator,
            status=judgement.status,
            killed_by=names[judgement.test] if judgement.status == "killed" and judgement.test is not None else None,
            patch=patch(candidate.source, candidate.edit),
            tests=tuple(names[test] for test in tests[:_NAMED_TESTS]),
            test_count=len(tests),
            reason=judgement.reason,
        )
    return mutants


def _in_scope(job: Job, candidates: list[Candidate]) -> list[Candidate]:
    """Leave out code for other platforms, `__main__` guards, and the conditions that lead to them."""
    reach = job.reach
    lines: dict[Logic, set[int]] = {}
    for logic in {candidate.logic for candidate in candidates}:
        settled = reach.settled_conditions(logic)
        lines[logic] = {
            line
            for line in (*logic.lines, *logic.headers)
            if line not in settled and not reach.exemption(logic.subject, line)
        }
    return [
        each
        for each in candidates
        if (
            lines[each.logic] - set(each.logic.headers)
            if each.operator == EMPTIED
            else each.statement in lines[each.logic]
        )
    ]
