"""Run one mutant again, and show what the tests make of it."""

import os

from msgspec import structs

from soma_action.analysis.mutants.edits import small_diff
from soma_action.analysis.secrets import Redactor
from soma_action.app.session import Options, Progress, Session
from soma_action.model.errors import UserError
from soma_action.model.evidence import Mutant
from soma_action.report.text import printable
from soma_action.system.subjects import subjects_of
from soma_action.verifiers import mutation
from soma_action.verifiers.mutation.findings import finding_ids


def replay(wanted: str, options: Options, progress: Progress) -> tuple[str, list[Mutant]]:
    """`wanted` is a mutant's id, or a mutation finding's, which stands for the mutants that it is about."""
    session = Session(structs.replace(options, mutants="all"), progress)
    with session.job(run_tests=True) as job:
        assert job.suite
        job.suite.begin(subjects_of(job.change, job.settings))
        handle = wanted.strip().lower()
        candidates = [each for each in mutation.prepare(job) if handle in (each.id, *finding_ids(each))]
        if not candidates:
            raise UserError(
                f"This change has no mutant or mutation finding `{wanted}`.",
                "Check out the commit that the report is about, and give the same `--base`.",
            )
        judged = mutation.judge(job, candidates)
    survivors = {each: mutant for each, mutant in judged.items() if mutant.status == "survived"}
    shown = survivors or judged
    text = "\n".join(_describe(mutant, small_diff(each.source, each.edit, 40)) for each, mutant in shown.items())
    return Redactor(os.environ).text(text), list(shown.values())


def _describe(mutant: Mutant, diff: str) -> str:
    lines = [
        f"{mutant.path}:{mutant.line}  {mutant.symbol}  [mutant {mutant.id}]",
        *(f"  {row}" for row in diff.split("\n")),
    ]
    if mutant.status == "survived":
        more = mutant.test_count - len(mutant.tests)
        lines += ["survived: no test fails with this edit." + (" These run it:" if mutant.tests else "")]
        lines += [*(f"  {name}" for name in mutant.tests), *([f"  and {more:,} more"] if more else [])]
    elif mutant.status == "killed":
        lines.append(f"killed: {mutant.killed_by} fails with this edit and passes without it.")
    else:
        usual = "no test runs this line" if mutant.status == "uncovered" else "a test does not finish with this edit"
        lines.append(f"{mutant.status}: {mutant.reason or usual}.")
    return "".join(f"{printable(line)}\n" for line in lines)
