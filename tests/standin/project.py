"""A project on the stand-in, with what its people and its two workflows do."""

import itertools
import json
import os

from msgspec.structs import replace

from soma_action.analysis.binding import digest
from soma_action.analysis.secrets import Redactor
from soma_action.app.bot import serve
from soma_action.github.runner import Runner
from soma_action.report import json_format
from soma_action.system.ledger_branch import BRANCH
from tests.reports import SURVIVOR, report_of
from tests.repos import git, write
from tests.standin.server import TOKEN
from tests.standin.state import REPOSITORY, zipped

CART = "def total(prices):\n    return sum(prices)\n\n\ndef fee(total):\n    return 5\n"
EDITED = CART.replace("sum(prices)", "sum(prices, 0)").replace("5", "6")
BASE = {"shop/__init__.py": "", "shop/cart.py": CART, "shop/pay.py": "def pay(cents):\n    return cents\n"}
PAY = {"shop/pay.py": "def pay(cents):\n    return -cents\n"}
WEAK = replace(SURVIVOR, path="shop/cart.py", line=2)
UNRUN = replace(WEAK, id="c0ffe1", check="coverage", category="missing_coverage", line=6, symbol="shop.cart.fee")
UNPAID = replace(UNRUN, id="ba5e11", path="shop/pay.py", line=2, symbol="shop.pay.pay")
BROKEN = replace(WEAK, id="b10c01", check="imports", category="unresolved_import", level="block")
FAILING = replace(BROKEN, id="fa11ed", check="tests", category="regression")
CRASH = replace(BROKEN, id="c4a5ed", category="verifier_error", path=None, line=None, symbol=None)


def archive_of(report):
    return zipped({"soma-report.json": json_format.dumps(report)})


def event_environment(github, folder, job, name, payload):
    """Return the variables of a job of the bot."""
    file = folder / f"event-{job}.json"
    file.write_text(json.dumps(payload))
    return {
        "GITHUB_API_URL": github.api_url,
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(file),
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": str(job),
        "GITHUB_SERVER_URL": github.origin,
        "INPUT_GITHUB-TOKEN": TOKEN,
        "INPUT_STEP": "bot",
        "PATH": os.environ["PATH"],
    }


class Project:
    """It starts with pull request 7, by carol. ada is an admin; bob, carol and dan can write; eve is a stranger."""

    def __init__(self, github, folder):
        self.github, self.folder, self.clone = github, folder, folder / "clone"
        self._jobs = itertools.count(5000)
        github.roles = {"ada": "admin", "bob": "write", "carol": "write", "dan": "maintain", "tess": "triage"}
        git(folder, "init", "--quiet", "--initial-branch=main", "--template=", self.clone)
        self.commit("main", BASE)
        git(self.clone, "checkout", "--quiet", "-b", "feature")
        github.open_pull(7, self.commit("feature", {"shop/cart.py": EDITED}))

    # People.

    def git(self, *args, by="carol"):
        return git(self.clone, "-c", f"user.name={by}", *args)

    def commit(self, branch, files, *, by="carol"):
        if self.git("branch", "--show-current") != branch:
            self.git("checkout", "--quiet", branch)
        write(self.clone, files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change", by=by)
        return self.send(branch)

    def send(self, branch):
        self.git("push", "--quiet", "--force", self.github.bare, branch)
        head = self.git("rev-parse", branch)
        for pull in self.github.pulls.values():
            if pull["head"]["ref"] == branch:
                self.github.edit_pull(pull["number"], head={"sha": head})
        return head

    def push(self, files, *, by="carol"):
        return self.commit("feature", files, by=by)

    def configure(self, settings, **files):
        self.commit("main", {".soma/config.yml": settings} | files, by="ada")

    def rebase(self, *, by="carol"):
        self.git("rebase", "--quiet", "main", "feature", by=by)
        return self.send("feature")

    def merge(self, pull=7):
        """Press the button, whatever the status says."""
        self.git("fetch", "--quiet", self.github.bare, self.head(pull))
        self.git("checkout", "--quiet", "main")
        self.git("merge", "--quiet", "--no-ff", f"--message=Merge pull request #{pull}", "FETCH_HEAD", by="ada")
        self.github.merges[self.send("main")] = pull
        self.github.edit_pull(pull, state="closed", merged_at=self.github.now())

    def write(self, login, body, *, pull=7, after=60):
        """Post a comment, `after` so many seconds. Its job is not run."""
        self.github.wait(seconds=after)
        return self.github.comment(pull, login, body)

    def say(self, login, body, *, pull=7, after=60):
        """Post a comment and run its job. Return the reply, or else the reaction."""
        comment = self.write(login, body, pull=pull, after=after)
        self.hear(comment, pull=pull)
        return self.answer_to(comment, pull)

    # Workflows.

    def report(self, *findings, pull=7, **fields):
        found = self.github.pulls[pull]
        head = fields.pop("head", found["head"]["sha"])
        base = fields.pop("base", None) or git(self.github.bare, "merge-base", found["base"]["ref"], head)
        about = {"head": head, "base": base, "plan": digest(f"{found['title']}\n\n{found['body'] or ''}")}
        return report_of(*findings, **(about | fields))

    def start(self, pull=7, **fields):
        head = self.github.pulls[pull]["head"]
        return self.github.start_run(head["sha"], head["ref"], head["repo"], **fields)

    def verify(self, *findings, pull=7, **fields):
        """Leave a finished verify run whose report has these findings. The bot's job is not run."""
        run = self.start(pull)
        self.github.upload(run, archive_of(self.report(*findings, pull=pull, **fields)))
        return run

    def judge(self, *findings, pull=7, **fields):
        self.publish(self.verify(*findings, pull=pull, **fields))
        return self.gate(pull)

    def publish(self, run, **variables):
        self.serve(self.run_event(run) | variables)

    def hear(self, comment, *, pull=7, action="created", **variables):
        self.serve(self.comment_event(comment, pull, action) | variables)

    def sweep(self):
        self.serve(self.event("schedule", {}))

    def serve(self, environ):
        assert serve(environ, Runner(environ, Redactor(environ))) == 0

    def run_event(self, run):
        action = "completed" if run["conclusion"] else "requested"
        return self.event("workflow_run", {"action": action, "workflow_run": run | {"pull_requests": []}})

    def comment_event(self, comment, pull=7, action="created"):
        issue = {"number": pull, "pull_request": {"url": "."}}
        return self.event("issue_comment", {"action": action, "issue": issue, "comment": comment})

    def event(self, name, payload):
        return event_environment(self.github, self.folder, next(self._jobs), name, payload)

    # What there is to see.

    def head(self, pull=7):
        return self.github.pulls[pull]["head"]["sha"]

    def states(self, head=None):
        return [status["state"] for status in self.github.statuses[head or self.head()]]

    def gate(self, pull=7):
        return (self.states(self.head(pull)) or [None])[-1]

    def description(self, pull=7):
        return self.github.statuses[self.head(pull)][-1]["description"]

    def shown(self, marker="<!-- soma:report -->", pull=7):
        """Return the bot's one comment with a marker, without Markdown's escapes, or None."""
        ours = [each["body"] for each in self.github.comments[pull] if each["user"]["login"] == self.github.login]
        bodies = [body.removeprefix(marker).strip().replace("\\", "") for body in ours if body.startswith(marker)]
        assert len(bodies) <= 1
        return next(iter(bodies), None)

    def title(self, pull=7):
        return (shown := self.shown(pull=pull)) and shown.split("\n")[1].partition("Soma: ")[2]

    def answer_to(self, comment, pull=7):
        return self.shown(f"<!-- soma:reply {comment['id']} -->", pull) or " ".join(
            self.github.reactions[comment["id"]]
        )

    def ledger_text(self):
        names = git(self.github.bare, "ls-tree", "--name-only", BRANCH).split()
        return "".join(f"{git(self.github.bare, 'show', f'{BRANCH}:{name}')}\n" for name in names if "jsonl" in name)

    def events(self, kind):
        events = (json.loads(line)["event"] for line in self.ledger_text().splitlines())
        return [event for event in events if event["kind"] == kind]
