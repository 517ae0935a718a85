"""What the stand-in remembers of one repository, and the limits that GitHub's description leaves out."""

import io
import itertools
import time
import zipfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from tests.repos import git

REPOSITORY = "example/shop"
VERIFY = ".github/workflows/soma-verify.yml"
HOME = {"id": 1, "full_name": REPOSITORY, "owner": {"login": "example"}, "default_branch": "main"}
FORK = {"id": 2, "full_name": "contributor/shop", "owner": {"login": "contributor"}}
OPERATIONS = {}
MOST_LISTED_COMMITS = 250


class Refusal(Exception):
    pass


class Missing(Exception):
    pass


def found(things, key):
    if key not in things:
        raise Missing
    return things[key]


def operation(name, permission):
    def register(handler):
        OPERATIONS[name] = permission, handler
        return handler

    return register


def at_most(limit, what, size):
    if size > limit:
        raise Refusal(f"{what} is too long: {size} > {limit}")


def zipped(members, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as opened:
        for name, content in members.items():
            opened.writestr(name, content)
    return archive.getvalue()


def account(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class State:
    def __init__(self, origin, prefix, folder):
        self.origin, self.prefix = origin, prefix
        self.api_url = origin + prefix
        self.bare = folder / REPOSITORY
        self.bare.mkdir(parents=True)
        git(self.bare, "init", "--quiet", "--bare", "--initial-branch=main", "--template=")
        with (self.bare / "config").open("a") as config:
            config.write("[uploadpack]\nallowFilter = true\n[receive]\nautoGC = false\n[pack]\nthreads = 1\n")
        self.login = "github-actions[bot]"
        self.roles, self.teams, self.issues, self.merges = {}, {}, {}, {}
        self.pulls, self.runs, self.archives, self.check_runs = {}, {}, {}, {}
        self.artifacts, self.comments, self.statuses = defaultdict(list), defaultdict(list), defaultdict(list)
        self.reactions = defaultdict(set)
        self._start, self._started = datetime(2027, 1, 1, tzinfo=UTC), time.monotonic()
        self._url = f"{self.api_url}/repos/{REPOSITORY}"
        self._ticks = itertools.count(100)

    @property
    def clock(self):
        return (self._start + timedelta(seconds=time.monotonic() - self._started)).replace(microsecond=0)

    def wait(self, **span):
        self._start += timedelta(**span)

    def now(self):
        self.wait(seconds=1)
        return f"{self.clock:%Y-%m-%dT%H:%M:%SZ}"

    # What people and workflows do.

    def open_pull(self, number, head, *, by="carol", branch="feature", source=HOME, base="main"):
        self.pulls[number] = {
            "number": number,
            "state": "open",
            "title": "Change",
            "body": None,
            "user": account(by),
            "head": {"sha": head, "ref": branch, "label": f"{source['owner']['login']}:{branch}", "repo": source},
            "base": {"sha": git(self.bare, "rev-parse", base), "ref": base, "repo": HOME},
            "merged_at": None,
            "updated_at": self.now(),
        }

    def edit_pull(self, number, **fields):
        pull = self.pulls[number]
        sides = {side: pull[side] | fields.pop(side) for side in ("head", "base") if side in fields}
        self.pulls[number] = pull | fields | sides | {"updated_at": self.now()}

    def start_run(self, head, branch="feature", source=HOME, event="pull_request", conclusion="success", path=VERIFY):
        run = {"id": next(self._ticks), "workflow_id": 9, "event": event, "run_attempt": 1, "conclusion": conclusion}
        run |= {"head_sha": head, "head_branch": branch, "head_repository": source, "run_started_at": self.now()}
        self.runs[run["id"]] = run | {"path": path}
        return self.runs[run["id"]]

    def rerun(self, run, conclusion="success"):
        again = run | {"run_attempt": run["run_attempt"] + 1, "run_started_at": self.now(), "conclusion": conclusion}
        self.runs[run["id"]] = again
        return again

    def upload(self, run, archive, name="soma-report", expired=False):
        artifact = {"id": next(self._ticks), "name": name, "expired": expired, "created_at": self.now()}
        self.artifacts[run["id"]].append(artifact)
        self.archives[artifact["id"]] = archive

    def comment(self, number, login, body):
        now = self.now()
        made = {"id": next(self._ticks), "user": account(login), "body": body, "created_at": now, "updated_at": now}
        self.comments[number].append(made)
        return made

    # The API.

    @operation("actions/list-workflow-runs", "actions:read")
    def _list_runs(self, values, _):
        if values["workflow_id"] not in ("9", "soma-verify.yml"):
            raise Missing
        keys = values.keys() & {"head_sha", "event"}
        runs = [run for run in reversed(self.runs.values()) if all(run[key] == values[key] for key in keys)]
        return 200, {"total_count": len(runs), "workflow_runs": runs[: int(values.get("per_page", 30))]}

    @operation("actions/list-workflow-run-artifacts", "actions:read")
    def _list_artifacts(self, values, _):
        found = [each for each in self.artifacts[int(values["run_id"])] if values.get("name") in (None, each["name"])]
        return 200, {"total_count": len(found), "artifacts": found}

    @operation("actions/download-artifact", "actions:read")
    def _download_artifact(self, values, _):
        return 302, f"{self.origin}/storage/{values['artifact_id']}?signature=signed"

    @operation("pulls/list", "pull-requests:read")
    def _list_pulls(self, values, _):
        pulls = [pull for pull in self.pulls.values() if values.get("state", "open") in (pull["state"], "all")]
        pulls.sort(key=lambda pull: pull["updated_at" if values.get("sort") == "updated" else "number"], reverse=True)
        return 200, [pull for pull in pulls if values.get("head") in (None, pull["head"]["label"])]

    @operation("pulls/get", "pull-requests:read")
    def _get_pull(self, values, _):
        return 200, found(self.pulls, int(values["pull_number"]))

    @operation("pulls/create", "pull-requests:write")
    def _create_pull(self, _, pull):
        if any(each["state"] == "open" and each["head"]["ref"] == pull["head"] for each in self.pulls.values()):
            raise Refusal("A pull request already exists")
        number, head = max(self.pulls) + 1, git(self.bare, "rev-parse", pull["head"])
        self.open_pull(number, head, by=self.login, branch=pull["head"], base=pull["base"])
        self.edit_pull(number, title=pull["title"], body=pull["body"])
        return 201, self.pulls[number]

    @operation("pulls/update", "pull-requests:write")
    def _update_pull(self, values, fields):
        number = int(values["pull_number"])
        self.edit_pull(number, head={"sha": git(self.bare, "rev-parse", self.pulls[number]["head"]["ref"])}, **fields)
        return 200, self.pulls[number]

    @operation("repos/list-pull-requests-associated-with-commit", "pull-requests:read")
    def _pulls_of(self, values, _):
        return 200, [self.pulls[number] for commit, number in self.merges.items() if commit == values["commit_sha"]]

    @operation("repos/get", "metadata:read")
    def _get_repository(self, *_):
        return 200, HOME

    @operation("pulls/list-commits", "pull-requests:read")
    def _list_commits(self, values, _):
        pull = self.pulls[int(values["pull_number"])]
        return 200, self._commits(pull["base"]["ref"], pull["head"]["sha"])[:MOST_LISTED_COMMITS]

    @operation("repos/compare-commits-with-basehead", "contents:read")
    def _compare(self, values, _):
        return 200, {"commits": self._commits(*values["basehead"].split("..."))}

    def _commits(self, base, head):
        log = git(self.bare, "log", "--reverse", "--format=%an %cn %P", f"{base}..{head}")
        return [
            {"author": account(author), "committer": account(committer), "parents": [{"sha": sha} for sha in parents]}
            for author, committer, *parents in map(str.split, log.splitlines())
        ]

    @operation("issues/get", "issues:read")
    def _get_issue(self, values, _):
        return 200, {"repository_url": self._url} | found(self.issues, int(values["issue_number"]))

    @operation("repos/get-collaborator-permission-level", "metadata:read")
    def _get_permission(self, values, _):
        role = self.roles.get(values["username"], "read")
        return 200, {"permission": {"maintain": "write", "triage": "read"}.get(role, role), "role_name": role}

    @operation("repos/list-collaborators", "metadata:read")
    def _list_collaborators(self, values, _):
        left_out = ("read", "triage") if values.get("permission") == "push" else ()
        return 200, [account(login) for login, role in self.roles.items() if role not in left_out]

    @operation("teams/list-members-in-org", "members:read")
    def _list_members(self, values, _):
        return 200, [*map(account, found(self.teams, f"{values['org']}/{values['team_slug']}"))]

    @operation("repos/list-commit-statuses-for-ref", "statuses:read")
    def _list_statuses(self, values, _):
        self._must_exist(values["ref"])
        return 200, self.statuses[values["ref"]][::-1]

    @operation("repos/create-commit-status", "statuses:write")
    def _create_status(self, values, status):
        self._must_exist(values["sha"])
        there = self.statuses[values["sha"]]
        at_most(140, "description", len(status["description"]))
        at_most(999, "the context's history", sum(each["context"] == status.get("context") for each in there))
        if any(ord(character) > 0xFFFF for character in status["description"]):
            raise Refusal("description doesn't accept 4-byte Unicode")
        there.append(status | {"creator": account(self.login), "created_at": self.now()})
        return 201, there[-1]

    def _must_exist(self, commit):
        if not self.statuses[commit] and not git(self.bare, "rev-list", "--ignore-missing", "-1", commit):
            raise Missing

    @operation("issues/list-comments", "pull-requests:read")
    def _list_comments(self, values, _):
        comments = self.comments[int(values["issue_number"])]
        return 200, [each | {"reactions": {"+1": len(self.reactions[each["id"]])}} for each in comments]

    @operation("issues/create-comment", "pull-requests:write")
    def _create_comment(self, values, comment):
        at_most(65_536, "body", len(comment["body"]))
        return 201, self.comment(int(values["issue_number"]), self.login, comment["body"])

    @operation("issues/update-comment", "pull-requests:write")
    def _update_comment(self, values, comment):
        at_most(65_536, "body", len(comment["body"]))
        _, there = self._find_comment(values)
        there |= {"body": comment["body"], "updated_at": self.now()}
        return 200, there

    @operation("issues/delete-comment", "pull-requests:write")
    def _delete_comment(self, values, _):
        comments, there = self._find_comment(values)
        comments.remove(there)
        return 204, None

    @operation("reactions/create-for-issue-comment", "pull-requests:write")
    def _react(self, values, reaction):
        self.reactions[self._find_comment(values)[1]["id"]].add(reaction["content"])
        return 201, reaction

    def _find_comment(self, values):
        every = {each["id"]: (comments, each) for comments in self.comments.values() for each in comments}
        return found(every, int(values["comment_id"]))

    @operation("checks/create", "checks:write")
    def _create_check_run(self, _, check_run):
        key = next(self._ticks)
        self.check_runs[key] = check_run | {"annotations": []}
        return 201, self._add_output(key, check_run["output"])

    @operation("checks/update", "checks:write")
    def _update_check_run(self, values, check_run):
        return 200, self._add_output(int(values["check_run_id"]), check_run["output"])

    def _add_output(self, key, output):
        at_most(65_535, "summary", len(output["summary"].encode()))
        for annotation in output["annotations"]:
            at_most(255, "title", len(annotation["title"]))
            at_most(65_536, "message", len(annotation["message"].encode()))
            if not (annotation["message"] and 1 <= annotation["start_line"] <= annotation["end_line"] < 2**31):
                raise Refusal(f"invalid annotation {annotation}")
        self.check_runs[key]["annotations"] += output["annotations"]
        return {"id": key, "url": f"{self._url}/check-runs/{key}"}
