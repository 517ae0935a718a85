"""The host action under `act`: a verify job, and then the generated bot workflow for its run and for a comment.

`act` reaches outward whatever it is told, so it and the stand-in run in a network namespace that has only loopback.
"""

import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

from soma_action.app.init import init
from tests.repos import write
from tests.standin.openapi import CACHE, description, unavailable
from tests.standin.project import Project
from tests.standin.server import TOKEN, serving
from tests.standin.state import REPOSITORY, zipped

ROOT = Path(__file__).parent.parent
ACTION = "example/soma@v1"
VERIFY = """
    on: pull_request
    jobs:
      soma:
        runs-on: ubuntu-latest
        steps:
          - uses: actions/checkout@v7
          - uses: example/soma/host@v1
            with: {fail-on: never}
          - run: cp soma-report.json "$KEEP"
"""
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def test_the_host_action_verifies_publishes_and_hears_a_vote(tmp_path):
    if not shutil.which("act") or subprocess.run(["unshare", "-rn", "true"], check=False).returncode:
        unavailable("this needs `act`, and leave to make a network namespace")
    description()
    action = tmp_path / "action"
    for name in ("host", "requirements", "soma_action", "templates"):
        shutil.copytree(ROOT / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, action)
    # What the action will install is fetched now, while there is a network.
    pins = action / "requirements/action.txt"
    uv = re.search(r"^uv==\S+", pins.read_text(), re.MULTILINE)[0]
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", tmp_path / "wheels", uv], check=True
    )
    subprocess.run(["bash", action / "host/install.sh", tmp_path / "warm"], check=True)
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "wheels"), "UV_OFFLINE": "1"}
    offline["XDG_CACHE_HOME"] = str(CACHE.parent)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["unshare", "-rn", sys.executable, "-m", "tests.test_act", tmp_path]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | offline | path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    assert json.loads(done.stdout.splitlines()[-1]) == [["failure", "success"], "ratified by `bob`"]


def act(project, workflow, event):
    folder = project.folder
    variables = {name: value for name, value in event.items() if name.startswith("GITHUB_") and "EVENT" not in name}
    command = ["act", event["GITHUB_EVENT_NAME"], "-e", event["GITHUB_EVENT_PATH"], "-W", workflow]
    command += ["-P", "ubuntu-latest=-self-hosted", "--pull=false", "--action-offline-mode", "--no-cache-server"]
    command += ["--container-daemon-socket", "-", "--artifact-server-addr", "127.0.0.1"]
    command += ["--cache-server-addr", "127.0.0.1", "--action-cache-path", folder / "act"]
    command += ["--local-repository", f"{ACTION}={folder / 'action'}", "-s", f"GITHUB_TOKEN={TOKEN}"]
    command += [f"--env={name}={value}" for name, value in (variables | {"KEEP": folder / "kept.json"}).items()]
    quiet = {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{folder}/none.sock"}
    subprocess.run(command, cwd=project.clone, env=os.environ | quiet, check=True)


def play(folder):
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    with serving() as github:
        project = Project(github, folder)
        project.git("remote", "add", "origin", f"{github.origin}/{REPOSITORY}")
        init(folder, action=ACTION, force=False)
        write(folder, {"verify.yml": VERIFY})
        act(project, folder / "verify.yml", project.event("pull_request", {"pull_request": github.pulls[7]}))
        github.upload(run := project.start(), zipped({"soma-report.json": (folder / "kept.json").read_bytes()}))
        bot = folder / ".github/workflows/soma-bot.yml"
        act(project, bot, project.run_event(run))
        act(project, bot, project.comment_event(project.write("bob", "/soma ratify")))
        print(json.dumps([project.states(), project.title()]))


if __name__ == "__main__":
    play(Path(sys.argv[1]))
