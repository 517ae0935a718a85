import json
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from soma_action.app.init import PLACEHOLDER, WORKFLOWS, init
from soma_action.github import artifacts, statuses
from soma_action.model.errors import UserError
from tests.repos import commit, git, pull_request
from tests.standin.openapi import unavailable

ROOT = Path(__file__).parent.parent
COMMIT = "c0de" * 10
ACTION = f"example/soma@{COMMIT}"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """Return a way to say what the installer recorded of this Soma's origin. At first, nothing."""
    record = tmp_path / "site/soma_action-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: soma-action\nVersion: 1\n")
    monkeypatch.syspath_prepend(record.parent)
    return lambda **origin: (record / "direct_url.json").write_text(json.dumps(origin))


def files(root):
    return [root / ".github/workflows" / name for name in WORKFLOWS]


def workflows(root):
    return [yaml.load(file.read_text(), yaml.BaseLoader) for file in files(root)]


def steps(job):
    """Map the name of each step's action to the step."""
    return {re.sub(r"actions/(.*)@.*|.*", r"\1", step["uses"], count=1) or "soma": step for step in job["steps"]}


def uses(root):
    verify, bot = workflows(root)
    (reference,) = {steps(job)["soma"]["uses"] for job in verify["jobs"].values()}
    assert steps(bot["jobs"]["bot"])["soma"]["uses"] == reference.replace("@", "/host@")
    return reference


@pytest.mark.parametrize("action", [ACTION, None], ids=["named", "placeholder"])
def test_what_the_user_is_told(tmp_path, action, snapshot):
    told = init(tmp_path, action=action, force=False)
    assert told == snapshot
    assert statuses.GATE in told
    assert uses(tmp_path) == (action or PLACEHOLDER)


@pytest.fixture(params=["written", "placeholder", "sharded", "ours"])
def root(request, tmp_path):
    if request.param == "ours":
        return ROOT
    action = None if request.param == "placeholder" else ACTION
    init(tmp_path, action=action, force=False, shards=3 if request.param == "sharded" else 1)
    return tmp_path


def test_the_job_that_runs_the_change_can_write_nothing(root):
    verify, _ = workflows(root)
    checkout, last = steps(verify["jobs"]["verify"])["checkout"], steps([*verify["jobs"].values()][-1])
    soma, upload = last["soma"], last["upload-artifact"]
    assert verify["on"].keys() == {"pull_request", "merge_group"}
    assert "edited" in verify["on"]["pull_request"]["types"]
    assert set(verify["jobs"]["verify"]["permissions"].values()) == {"read"}
    assert (checkout["with"]["persist-credentials"], soma["with"]["fail-on"]) == ("false", "never")
    assert soma["with"]["report"] == upload["with"]["path"] == artifacts.MEMBER
    assert upload["with"]["name"] == artifacts.ARTIFACT


def test_the_cache_is_one_pull_requests_alone(root):
    verify = steps(workflows(root)[0]["jobs"]["verify"])
    cache = verify["cache"]["with"]
    assert verify["cache"]["if"] == "github.event_name == 'pull_request'"
    assert cache["path"] == verify["soma"]["with"]["cache"]
    assert cache["key"].startswith(cache["restore-keys"])
    assert re.fullmatch(r"soma-\$\{\{ github.event.number }}-(.*-)?", cache["restore-keys"])


def test_shards_replace_an_untouched_workflow_and_are_merged_even_if_one_fails(tmp_path):
    init(tmp_path, action=ACTION, force=False)
    init(tmp_path, action=ACTION, force=False, shards=3)
    verify, merge = workflows(tmp_path)[0]["jobs"].values()
    assert verify["strategy"] == {"fail-fast": "false", "matrix": {"shard": ["1", "2", "3"]}}
    assert (merge["needs"], merge["if"], merge.get("permissions")) == ("verify", "${{ !cancelled() }}", None)
    download = steps(merge)["download-artifact"]["with"]
    assert fnmatch(steps(verify)["upload-artifact"]["with"]["name"], download["pattern"])
    assert not fnmatch(artifacts.ARTIFACT, download["pattern"])
    assert (steps(merge)["soma"]["with"]["reports"], uses(tmp_path)) == (download["path"], ACTION)


@pytest.mark.parametrize("shards", [0, 257])
def test_more_or_fewer_shards_than_a_matrix_takes_are_refused(tmp_path, shards):
    with pytest.raises(UserError, match="from 1 to 256"):
        init(tmp_path, action=ACTION, force=False, shards=shards)


def test_the_bot_follows_verify_and_comments_with_the_permissions_that_it_needs(root):
    verify, bot = workflows(root)
    job = bot["jobs"]["bot"]
    needed = dict.fromkeys(["checks", "contents", "pull-requests", "statuses"], "write")
    assert bot["on"].keys() == {"workflow_run", "issue_comment", "schedule", "workflow_dispatch"}
    assert bot["on"]["workflow_run"] == {"workflows": [verify["name"]], "types": ["requested", "completed"]}
    assert job["permissions"] == needed | {"actions": "read", "issues": "read"}
    assert "${{" not in json.dumps(job["steps"])


@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline", "--strict-collection"]], ids=lambda c: c[0])
def test_the_workflows_pass_the_linters(root, linter):
    program = shutil.which(linter[0], path=Path(sys.executable).parent) or shutil.which(linter[0])
    if not program:
        unavailable(f"{linter[0]} is not installed")
    command = [program, *linter[1:], *(root / ".github/workflows").glob("*.yml")]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("url", "reference"),
    [
        ("https://github.com/example/soma", ACTION),
        ("https://user:password@github.com/example/soma.git", ACTION),
        ("ssh://git@GitHub.com/example/soma.git", ACTION),
        ("https://git.example/example/soma", PLACEHOLDER),
        ("https://github.com.example/example/soma", PLACEHOLDER),
    ],
)
def test_an_install_from_github_names_its_own_commit(tmp_path, installed, url, reference):
    installed(url=url, vcs_info={"vcs": "git", "commit_id": COMMIT})
    init(tmp_path, action=None, force=False)
    assert uses(tmp_path) == reference


@pytest.mark.parametrize("case", ["pushed", "unpushed", "vendored", "deleted"])
def test_an_install_from_a_clone_names_only_a_commit_that_github_has(tmp_path, installed, case):
    clone = pull_request(tmp_path / "a b", {"vendor/file": ""}, {})
    git(clone, "remote", "add", "origin", "git@github.com:example/soma.git")
    git(clone, "update-ref", "refs/remotes/origin/main", "HEAD")
    head = commit(clone, {}) if case == "unpushed" else git(clone, "rev-parse", "HEAD")
    installed(url=(clone / {"vendored": "vendor", "deleted": "gone"}.get(case, "")).as_uri(), dir_info={})
    init(tmp_path, action=None, force=False)
    assert uses(tmp_path) == (f"example/soma@{head}" if case == "pushed" else PLACEHOLDER)


def test_naming_the_action_replaces_an_untouched_placeholder(tmp_path):
    init(tmp_path, action=None, force=False)
    init(tmp_path, action=ACTION, force=False)
    assert uses(tmp_path) == ACTION


def test_the_same_file_saved_on_windows_is_kept(tmp_path):
    init(tmp_path, action=ACTION, force=False)
    verify, _ = files(tmp_path)
    saved = verify.read_text().replace("\n", "\r\n").encode("utf-8-sig")
    verify.write_bytes(saved)
    assert init(tmp_path, action=ACTION, force=False).startswith("Kept .github/workflows/soma-verify.yml\nKept ")
    assert verify.read_bytes() == saved


def test_an_edited_file_stops_both_from_being_written_until_forced(tmp_path):
    verify, bot = files(tmp_path)
    bot.parent.mkdir(parents=True)
    bot.write_bytes(b"name: caf\xe9")
    with pytest.raises(UserError, match=r"soma-bot\.yml.*\n.*--force"):
        init(tmp_path, action=ACTION, force=False)
    assert (verify.exists(), bot.read_bytes()) == (False, b"name: caf\xe9")
    init(tmp_path, action=ACTION, force=True)
    assert uses(tmp_path) == ACTION


@pytest.mark.parametrize("action", ["", "soma", "example/soma", "example/soma@", "a/b@v1\nrun: x", "a/b@v1 # c"])
def test_a_malformed_action_is_refused(tmp_path, action):
    with pytest.raises(UserError, match="OWNER/REPO@REF"):
        init(tmp_path, action=action, force=False)
    assert not (tmp_path / ".github").exists()


def test_a_file_in_the_folders_place_gets_a_clear_message(tmp_path):
    (tmp_path / ".github").touch()
    with pytest.raises(UserError, match="Cannot write the workflows"):
        init(tmp_path, action=ACTION, force=False)
