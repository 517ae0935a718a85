"""A fix needs a test that fails without it."""

from collections.abc import Sequence

from soma_action.analysis.change import Change
from soma_action.analysis.declarations import touched_definitions
from soma_action.model.analysts import THE_CHANGE
from soma_action.probe.names import family
from soma_action.verifiers.crossing import is_test_side, new_tests_on_old_code
from soma_action.verifiers.job import Job
from soma_action.verifiers.spec.account import NO_RUN, NO_START, Account, Duty
from soma_action.verifiers.spec.substance import cut_function, new_logic
from soma_action.verifiers.spec.unproven import is_here, uncollected, why_unproven


def check(job: Job, words: str, platforms: Sequence[str], account: Account) -> None:
    duty = Duty("unmet_claim", THE_CHANGE, words)
    if not job.suite:
        return account.out_of_reach(duty, NO_RUN)
    logic = new_logic(job)
    if not (place := (logic[0].subject.path, (logic[0].lines or logic[0].headers)[0]) if logic else cut_function(job)):
        return None
    baseline, changed = job.reach.baseline, {file.head for file in job.change.files}
    passing = [test for test in job.reach.passing if baseline.results[test].outcome == "passed"]
    reaching = {test for each in logic for line in each.lines for test in job.reach.passing_tests(each.subject, line)}
    old = {each.symbol for each in touched_definitions(job.change) if each.before}
    is_traced = logic and not any(
        job.reach.ran_at_import(each.subject, line)
        for each in logic
        for line in (*each.lines, *(each.headers if each.symbol in old or not each.is_function else ()))
    )
    # A test of some function that the change also adds fails on the base whatever becomes of the fix.
    mended = [
        (each.subject, line) for each in logic if each.symbol in old for line in (each.entry, *each.lines) if line
    ]
    is_plain = is_traced and mended and not cut_function(job) and all(each.is_function for each in logic)
    witnesses = {test for place in mended for test in job.reach.passing_tests(*place)} if is_plain else set(passing)
    edited = {path for path in baseline.files_of(passing) if path in changed}
    # The test is nearly always in a file that the change edits, so the rest are run only for want of one there.
    rest = {*baseline.files_of(reaching if is_traced else passing)} - edited
    foreign = next((each for each in platforms if not is_here(each, baseline.target)), None)
    for files in filter(None, (edited, None if foreign else rest)):
        record = new_tests_on_old_code(job, files)
        if not record.collected:
            return account.out_of_reach(duty, NO_START)
        now = {baseline.names[test] for test in witnesses}
        families = {family(name) for name in now - set(record.names)}
        if record.uncollectable or any(name in now or family(name) in families for name in record.failures):
            return account.met(duty)
    if foreign:
        return account.out_of_reach(duty, f"the fault may show only on {'Python ' * foreign[0].isdigit()}{foreign}")
    if why := why_unproven(job, words, logic):
        return account.out_of_reach(duty, why)
    if unseen := uncollected(job, are_new=True):
        but = f"No test fails without this fix, and pytest does not collect `{unseen}`"
        return account.broken(duty, but, "Have pytest collect that file, as by listing it in `testpaths`.", place)
    has_tests = any(is_test_side(job.change, path) for path in edited)
    but = "No test fails without this fix" + ", the new ones included" * has_tests
    return account.broken(duty, but, "Add a test that fails on the base and passes now.", place)


def adds_checks(change: Change) -> bool:
    tests = (each for each in touched_definitions(change) if each.name.rpartition(".")[2].startswith("test"))
    return any(each.after and len(each.after.text) > len(each.before.text if each.before else "") for each in tests)
