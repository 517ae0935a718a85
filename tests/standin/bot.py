"""The environment that the bot workflow's job gets."""

import json

from tests.standin.server import TOKEN
from tests.standin.state import REPOSITORY


def bot_environment(github, run, folder):
    event = folder / "workflow_run.json"
    event.write_text(json.dumps({"action": "completed", "workflow_run": run | {"pull_requests": []}}))
    return {
        "GITHUB_API_URL": github.api_url,
        "GITHUB_EVENT_NAME": "workflow_run",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_SERVER_URL": "https://github.example",
        "INPUT_GITHUB-TOKEN": TOKEN,
        "INPUT_STEP": "publish",
    }
