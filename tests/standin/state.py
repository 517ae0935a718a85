"""What the stand-in remembers of one repository, and the limits that GitHub's description leaves out."""

import io
import itertools
import zipfile
from collections import defaultdict
from datetime import UTC, datetime, timedelta

REPOSITORY = "example/shop"
HOME = {"id": 1, "full_name": REPOSITORY, "owner": {"login": "example"}}
FORK = {"id": 2, "full_name": "contributor/shop", "owner": {"login": "contributor"}}
OPERATIONS = {}


class Refusal(Exception):
    pass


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


class State:
    def __init__(self, origin, prefix):
        self.origin, self.prefix = origin, prefix
        self.api_url = origin + prefix
        self.login = "github-actions[bot]"
        self.pulls, self.runs, self.archives, self.check_runs = {}, {}, {}, {}
        self.artifacts, self.comments, self.statuses = defaultdict(list), defaultdict(list), defaultdict(list)
        self._url = f"{self.api_url}/repos/{REPOSITORY}"
        self._ticks = itertools.count(100)

    def _now(self):
        return f"{datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ticks)):%Y-%m-%dT%H:%M:%SZ}"

    # What people and workflows do.

    def open_pull(self, number, head, branch="feature", source=HOME):
        label = f"{source['owner']['login']}:{branch}"
        self.pulls[number] = {"number": number, "state": "open", "head": {"sha": head, "label": label, "repo": source}}

    def start_run(self, head, branch="feature", source=HOME, event="pull_request", conclusion="success"):
        run = {"id": next(self._ticks), "workflow_id": 9, "event": event, "run_attempt": 1, "conclusion": conclusion}
        run |= {"head_sha": head, "head_branch": branch, "head_repository": source, "run_started_at": self._now()}
        self.runs[run["id"]] = run
        return run

    def rerun(self, run, conclusion="success"):
        again = run | {"run_attempt": run["run_attempt"] + 1, "run_started_at": self._now(), "conclusion": conclusion}
        self.runs[run["id"]] = again
        return again

    def upload(self, run, archive, name="soma-report", expired=False):
        artifact = {"id": next(self._ticks), "name": name, "expired": expired, "created_at": self._now()}
        self.artifacts[run["id"]].append(artifact)
        self.archives[artifact["id"]] = archive

    def comment(self, number, login, body):
        key = next(self._ticks)
        made = {"id": key, "url": f"{self._url}/issues/comments/{key}", "user": {"login": login}, "body": body}
        self.comments[number].append(made)
        return made

    # The API.

    @operation("actions/get-workflow-run", "actions:read")
    def _get_run(self, values, _):
        return 200, self.runs[int(values["run_id"])]

    @operation("actions/list-workflow-runs", "actions:read")
    def _list_runs(self, values, _):
        keys = values.keys() & {"workflow_id", "head_sha", "event"}
        runs = [run for run in reversed(self.runs.values()) if all(str(run[key]) == values[key] for key in keys)]
        return 200, {"total_count": len(runs), "workflow_runs": runs}

    @operation("actions/list-workflow-run-artifacts", "actions:read")
    def _list_artifacts(self, values, _):
        found = [each for each in self.artifacts[int(values["run_id"])] if values.get("name") in (None, each["name"])]
        return 200, {"total_count": len(found), "artifacts": found}

    @operation("actions/download-artifact", "actions:read")
    def _download_artifact(self, values, _):
        return 302, f"{self.origin}/storage/{values['artifact_id']}?signature=signed"

    @operation("pulls/list", "pull-requests:read")
    def _list_pulls(self, values, _):
        pulls = [pull for pull in self.pulls.values() if pull["state"] == values.get("state", "open")]
        return 200, [pull for pull in pulls if values.get("head") in (None, pull["head"]["label"])]

    @operation("repos/list-commit-statuses-for-ref", "statuses:read")
    def _list_statuses(self, values, _):
        return 200, self.statuses[values["ref"]][::-1]

    @operation("repos/create-commit-status", "statuses:write")
    def _create_status(self, values, status):
        at_most(140, "description", len(status["description"]))
        if any(ord(character) > 0xFFFF for character in status["description"]):
            raise Refusal("description doesn't accept 4-byte Unicode")
        self.statuses[values["sha"]].append(status | {"creator": {"login": self.login}})
        return 201, self.statuses[values["sha"]][-1]

    @operation("issues/list-comments", "pull-requests:read")
    def _list_comments(self, values, _):
        return 200, self.comments[int(values["issue_number"])]

    @operation("issues/create-comment", "pull-requests:write")
    def _create_comment(self, values, comment):
        at_most(65_536, "body", len(comment["body"]))
        return 201, self.comment(int(values["issue_number"]), self.login, comment["body"])

    @operation("issues/update-comment", "pull-requests:write")
    def _update_comment(self, values, comment):
        at_most(65_536, "body", len(comment["body"]))
        (found,) = (
            each for each in itertools.chain(*self.comments.values()) if each["id"] == int(values["comment_id"])
        )
        found["body"] = comment["body"]
        return 200, found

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
