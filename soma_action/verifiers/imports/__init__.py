"""The imports check: does everything that the change imports exist, for everyone who will run it?"""

from soma_action.analysis.project import collector_paused
from soma_action.model.evidence import Outcome
from soma_action.verifiers.job import Job

_READ = (".py", ".toml", ".cfg", ".txt", ".in", ".pip", "Pipfile")


@collector_paused()
def verify(job: Job) -> Outcome:
    if not any(path and path.endswith(_READ) for file in job.change.files for path in (file.base, file.head)):
        return Outcome()
    from soma_action.verifiers.imports.check import Check  # a change to prose should not pay for loading it

    return Check(job).run()
