"""From what actions/checkout leaves to the head commit and its merge base, and back."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from soma_action.model.errors import UserError
from soma_action.system.checkout import at_head, hide_local_work
from soma_action.system.git import Git
from soma_action.system.history import git_settings, job_git, merge_base, stored_secrets
from soma_action.system.repository import read_change
from soma_action.system.workspace import copy_workspace, forget_credentials
from tests.checkouts import TOKEN, job_for_branches, job_for_pull_request
from tests.repos import commit, git, pull_request, write


def basic(token):
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()


def base_of(job, server="", token=""):
    return merge_base(job_git(job.workspace, server, token), job.base, job.head)


def add_commits(repo, branch, count):
    steps = f"commit refs/heads/{branch}\ncommitter Test <test@example.com> {{}} +0000\ndata 0\n"
    now = int(git(repo, "log", "-1", "--format=%ct", branch))
    stream = steps.format(now) + f"from {git(repo, 'rev-parse', branch)}\n" + steps.format(now) * (count - 1)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input=stream.encode(), check=True)


def state(folder):
    files = [path for path in folder.rglob("*") if ".git" not in path.parts and not path.is_dir()]
    contents = {path: os.readlink(path) if path.is_symlink() else path.read_bytes() for path in files}
    return contents, git(folder, "status", "--porcelain=v2", "--branch"), git(folder, "ls-files", "-v")


@pytest.mark.parametrize("ref", ["merge", "head"])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_any_checkout_leads_to_the_merge_base_and_a_full_one_stays_full(tmp_path, ref, depth):
    job = job_for_pull_request(tmp_path, {"a": "1"}, {"b": "2"}, main_after={"c": "3"}, ref=ref, depth=depth)
    assert base_of(job) == job.base
    assert depth or not (job.workspace / ".git/shallow").exists()


def test_history_is_deepened_past_an_older_common_ancestor(tmp_path):
    repo = pull_request(tmp_path, {"a": "1"}, {"b": "2"})
    first = git(repo, "rev-parse", "main")
    git(repo, "checkout", "-q", "main")
    true_base = commit(repo, {"c": "3"})
    add_commits(repo, "main", 120)
    git(repo, "checkout", "-q", "-b", "short-cut", first)
    commit(repo, {"d": "4"})
    for branch, other in (("main", "short-cut"), ("pr", true_base)):
        git(repo, "checkout", "-q", branch)
        git(repo, "merge", "-q", "--no-edit", other)
    assert base_of(job_for_branches(tmp_path, repo, first)) == true_base


def test_an_origin_that_does_not_answer_gets_the_remedy(tmp_path):
    job = job_for_pull_request(tmp_path, {"a": "1"}, {"b": "2"})
    job.origin.rename(tmp_path / "gone")
    with pytest.raises(UserError, match=r"(?s)Could not fetch.*fetch-depth: 0"):
        base_of(job)


class PrivateOrigin(BaseHTTPRequestHandler):
    """Git's own HTTP server behind GitHub's rule: exactly one Authorization header, with the right token."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
        request |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_PROTOCOL": "version=2"}
        request |= {"GIT_PROJECT_ROOT": str(self.server.folder), "GIT_HTTP_EXPORT_ALL": "1"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get_all("Authorization") != [f"Basic {basic(TOKEN)}"]:
            self.send_error(403)
            return
        answer = subprocess.check_output(["git", "http-backend"], env=os.environ | request, input=body)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

    do_POST = do_GET


@pytest.mark.parametrize("persisted", [False, True])
def test_a_private_origin_is_fetched_with_the_token_which_is_not_stored(tmp_path, persisted):
    job = job_for_pull_request(tmp_path, {"a": "1"}, {"b": "2"})
    with HTTPServer(("127.0.0.1", 0), PrivateOrigin) as server:
        server.folder, url = tmp_path, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        git(job.workspace, "remote", "set-url", "origin", f"{url}/origin.git")
        if persisted:
            git(job.workspace, "config", f"http.{url}/.extraheader", f"AUTHORIZATION: basic {basic('another')}")
        assert base_of(job, url, TOKEN) == job.base
        server.shutdown()
    assert stored_secrets(Git(job.workspace)) == ["another"] * persisted


def test_only_the_commits_are_judged_and_the_workspace_is_put_back(tmp_path):
    files = dict.fromkeys(["app.py", "other.py", "db.ini", "moved.txt", "gone.txt", "dropped.txt"], "base")
    after = {"moved.txt": "main", "dropped.txt": None}
    job = job_for_pull_request(tmp_path, files, {"app.py": "head"}, main_after=after)
    workspace, excludes = job.workspace, tmp_path / "excludes"
    git(workspace, "switch", "-qc", "local")
    made = ["app.py", "other.py", "db.ini", "moved.txt", "dropped.txt", "new [1] *.py", "out/x.py", "staged.py"]
    write(workspace, dict.fromkeys(made, "local") | {"gone.txt": None})
    git(workspace, "add", "staged.py")
    base, found = base_of(job), state(workspace)
    with at_head(Git(workspace), job.head, tmp_path / "spare"), pytest.MonkeyPatch.context() as patch:
        for name, value in git_settings([("core.excludesFile", str(excludes))]).items():
            patch.setenv(name, value)
        hide_local_work(Git(workspace).run, base, excludes)
        change = read_change(workspace, base)
        assert (change.head_commit, [file.path for file in change.files]) == (job.head, ["app.py"])
        seen = [(workspace / name).read_text() for name in made]
        assert seen == ["head", "base", "local", "base", "base", "local", "local", "local"]
    assert state(workspace) == found


def test_a_submodule_follows_the_head_and_its_credentials_are_not_copied(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    library = pull_request(tmp_path / "library", {"v": "old"}, {"v": "new"})
    repo = pull_request(tmp_path, {}, {})
    git(repo, "checkout", "-q", "main")
    git(repo, "submodule", "add", "-q", "-b", "main", library.as_uri(), "lib")
    base = commit(repo, {})
    git(repo, "checkout", "-qB", "pr")
    commit(repo, {"a": "1"})
    git(repo, "checkout", "-q", "main")
    git(repo / "lib", "checkout", "-q", "origin/pr")
    commit(repo, {})
    job = job_for_branches(tmp_path, repo, base)
    git(job.workspace, "submodule", "update", "-q", "--init")
    base_of(job)
    with at_head(Git(job.workspace), job.head, tmp_path / "spare"):
        assert (job.workspace / "lib/v").read_text() == "old"
    assert (job.workspace / "lib/v").read_text() == "new"

    for folder in (job.workspace, job.workspace / "lib"):
        git(folder, "config", "http.extraheader", TOKEN)
        git(folder, "config", f"url.https://x:{TOKEN}@github.example/.insteadOf", "git@github.example:")
    write(job.workspace, {"gha-creds-1.json": TOKEN, ".venv/pyvenv.cfg": TOKEN})
    copy_workspace(job.workspace, copy := tmp_path / "copy")
    forget_credentials(copy)
    assert [path for path in copy.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()] == []
    assert git(copy, "status", "--porcelain") == ""
    assert git(copy / "lib", "show", "HEAD:v") == "new"
